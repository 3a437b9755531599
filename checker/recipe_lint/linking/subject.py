"""The subject: what gets one report."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from recipe_lint.linking.code_files import code_files
from recipe_lint.linking.modules import for_other_python, is_importable
from recipe_lint.model.binary import (
    Claim,
    Damage,
    ElfFacts,
    ElfRequest,
    GpuPlatform,
    is_library_name,
)
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import FrameworkFacts, Tool
from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Platform
from recipe_lint.model.source import Source
from recipe_lint.model.tree import Found
from recipe_lint.support.errors import log
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within


class Binary(NamedTuple):
    # Its real path, and the shortest of its names: $ORIGIN depends on which is opened.
    path: str
    opened_as: str
    facts: ElfFacts
    package: Package

    @property
    def is_in_site(self) -> bool:
        return "-packages/" in self.path

    @property
    def is_extension(self) -> bool:
        module = self.opened_as.rpartition("/")[2].partition(".")[0]
        return self.facts.symbols.exports(f"PyInit_{module}")


@dataclass(frozen=True, eq=False)
class Subject:
    label: str
    source: Source
    packages: tuple[Package, ...]
    framework: FrameworkFacts | None
    platform: Platform
    # The ecosystem in whose terms fixes are given.
    ecosystem: str
    # The GPU platform that it is judged for, and the evidence that it was built for that, best
    # first. A CPU build has none.
    gpu: GpuPlatform
    claims: tuple[Claim, ...]
    # Every platform that it has a label or code for. With none, the one that the user expects.
    platforms: tuple[GpuPlatform, ...]
    # Programs and libraries for the subject's own CPU, by real path.
    binaries: Mapping[str, Binary]
    foreign: tuple[Binary, ...]
    damaged: Mapping[str, Damage]
    # Builds of its ecosystem may open a library by its bare name, without the version.
    opens_bare_names: bool
    # Libraries that were not read, since nothing loads them.
    inert: tuple[str, ...]
    # The major of the GPU platform that a package, its own or a dependency, was built for.
    major_of: Callable[[Package], int | None]
    # The one major that fits every GPU library that it links.
    linked_major: int | None = None

    @property
    def is_for_linux(self) -> bool:
        return self.platform.system in (None, "linux")

    @property
    def why_unread(self) -> str | None:
        """Why nothing can be said of its binaries."""
        if not self.is_for_linux:
            return f"only Linux binaries are read, and these are for {self.platform.system}"
        editable = next((package for package in self.packages if package.editable_in), None)
        if editable and not self.binaries:
            return f"{editable.name} is an editable install; check a wheel that is built from it"
        return None

    @property
    def gpu_code_holders(self) -> list[Binary]:
        """Largest first. Libraries may each serve some GPUs, but a backend has to serve all."""
        holders = [binary for binary in self.backends if binary.facts.gpu_archs]
        holders = holders or [binary for binary in self.binaries.values() if binary.facts.gpu_archs]
        return sorted(holders, key=lambda binary: -binary.facts.size)

    @property
    def is_noarch(self) -> bool:
        """Its binaries are then for a toolchain to link, on whichever platform that runs."""
        return all(package.is_noarch for package in self.packages)

    @property
    def title(self) -> str:
        return (self.framework and self.framework.title) or self.packages[0].name

    def how_to_install(self, major: int | None) -> str:
        """A build of it for that major of its GPU platform, in words."""
        for each in self.framework.installs if self.framework else ():
            fits = each.ecosystem == self.ecosystem and self.gpu.is_named(each.platform)
            if (
                fits
                and within(str(major or 99), each.majors)
                and (major or "{major}" not in each.how)
            ):
                return each.how.replace("{major}", str(major))
        return f"install a build of {self.title} for {self.gpu.name} {major or ''}".strip()

    @property
    def has_probe(self) -> bool:
        """Whether it is a framework with a probe of its own."""
        return bool(self.framework and self.framework.probe)

    @property
    def has_extension(self) -> bool:
        return any(binary.is_extension for binary in self.binaries.values())

    @property
    def own_claims(self) -> list[Claim]:
        """What the packages say, without what the user demands."""
        return [claim for claim in self.claims if not claim.is_demand]

    @property
    def uses_gpu(self) -> bool:
        return bool(self.claims or self.backends)

    @property
    def is_cpu_build(self) -> bool:
        """One that claims a GPU and lacks it, or that is damaged, is broken instead."""
        has_code = any(binary.facts.has_gpu_code for binary in self.binaries.values())
        return not (self.uses_gpu or has_code or self.damaged or self.why_unread)

    @property
    def tools(self) -> tuple[Tool, ...]:
        tools = self.framework.tools if self.framework and self.gpu.is_default else ()
        return tuple(
            tool
            for tool in tools
            if within(str(self.likely_major or 99), tool.cuda)
            if not tool.ecosystems or self.ecosystem in tool.ecosystems
        )

    @property
    def gpu_major(self) -> int | None:
        return next((claim.major for claim in self.claims if claim.major), None)

    @cached_property
    def likely_major(self) -> int | None:
        """Where no label names one, what its dependencies allow, or else its links."""
        majors = (self.gpu_major, *map(self.major_of, self.packages), self.linked_major)
        return next(filter(None, majors), None)

    def has_finder(self, catalog: Catalog) -> bool:
        """Whether its Python code looks for GPU libraries in whichever wheels are installed."""
        return any(matches(name, catalog.library_finders) for name in self.needs_beyond(()))

    def package(self, *patterns: str) -> Package | None:
        return next((p for p in self.packages if matches(p.key, patterns)), None)

    def needs_beyond(self, at_hand: Iterable[Package]) -> list[str]:
        """The names of its dependencies, extras aside, that are none of these packages."""
        needs = {n.name for package in self.packages for n in package.depends if not n.extra}
        return sorted(needs - {package.key for package in at_hand})

    def is_entry_point(self, binary: Binary) -> bool:
        """It is loaded by itself, so no other binary of the subject has prepared anything."""
        return binary.facts.kind == "executable" or binary.is_extension or binary in self.backends

    @cached_property
    def modules(self) -> list[Binary]:
        """The extensions that an import finds by itself."""
        return [x for x in self.binaries.values() if x.is_extension and is_importable(x.opened_as)]

    @cached_property
    def for_other_python(self) -> dict[str, tuple[Package, bool]]:
        """The extensions that are not loaded, each with whether a twin takes its place."""
        read = {name for each in self.binaries.values() for name in (each.path, each.opened_as)}
        return {
            path: (package, has_twin)
            for package in self.packages
            for path, has_twin in sorted(for_other_python(package).items())
            if path not in read
        }

    @cached_property
    def backends(self) -> list[Binary]:
        """The framework's binaries that hold its GPU backend."""
        patterns = self.framework.backends if self.framework else ()
        compiles = self.framework and self.framework.compiles
        return [
            binary
            for binary in self.binaries.values()
            if (compiles or binary.facts.has_gpu_code or binary.facts.stubs)
            and matches(self.source.site_relative(binary.opened_as), patterns)
        ]


def read_binaries(
    source: Source, packages: Sequence[Package], catalog: Catalog, request: ElfRequest
) -> tuple[list[Binary], dict[str, Damage]]:
    """The packages' programs and libraries, and by path those that are damaged."""
    binaries, damaged = [], {}
    for package, path, name, facts in _read_files(source, packages, catalog, request):
        if isinstance(facts, Damage):
            log.debug("%s is damaged: %s", path, facts.reason)
            damaged[path] = facts
        elif facts.kind != "other":
            log.debug("read %s, a %s for %s", path, facts.kind, facts.machine)
            moved = frozenset(filter(None, code_files(source.tree, path, facts).values()))
            whole = replace(facts, gpu_archs=facts.gpu_archs | moved) if moved else facts
            binary = Binary(path, name, whole, package)
            opened_as = source.import_path(name, path) if binary.is_extension else name
            binaries.append(binary._replace(opened_as=opened_as))
    return binaries, damaged


def inert_libraries(source: Source, packages: Sequence[Package], catalog: Catalog) -> list[str]:
    libraries = (path for package in packages for path in package.paths if is_library_name(path))
    return sorted(path for path in libraries if catalog.is_inert(source.show(path)))


def _read_files(
    source: Source, packages: Sequence[Package], catalog: Catalog, request: ElfRequest
) -> Iterator[tuple[Package, str, str, ElfFacts | Damage]]:
    """(package, real path, shortest name, facts) for each binary and each damaged library."""
    for package in packages:
        if package.platform.system not in (None, "linux"):
            continue
        paths, others = set(package.paths), for_other_python(package)
        names: dict[str, list[str]] = {}
        for path in sorted(path for path in paths if not others.get(path)):
            if catalog.is_inert(source.show(path)):
                log.debug("skipped %s, which is listed under inert-files", path)
                continue
            listed = package.files.get(path)
            should_be_file = listed is not None and not listed.is_link
            found = source.tree.locate(path)
            if not isinstance(found, Found):
                if should_be_file and found != "absent" and is_library_name(path):
                    yield package, path, path, Damage(f"it cannot be opened: {found}")
            elif found.entry.kind in ("special", "folder"):
                if should_be_file and is_library_name(path):
                    yield package, path, path, Damage("it is not a regular file")
            elif not found.entry.contents_known:
                if found.entry.size == 0 and is_library_name(path):
                    yield package, path, path, Damage("it is empty")
            # A link to another package's file is not this one's binary; an installer's link is.
            elif found.entry.kind == "file" and (found.path in paths or should_be_file):
                names.setdefault(found.path, []).append(path)
        for real, aliases in () if source.quick else names.items():
            facts = source.tree.binary(real, request)
            # A Python's tag means nothing in the name of a library that is opened by its path.
            if facts and (others.keys().isdisjoint(aliases) or _is_no_module(facts)):
                yield package, real, min(aliases, key=lambda p: (p.count("/"), p != real)), facts


def _is_no_module(facts: ElfFacts | Damage) -> bool:
    return isinstance(facts, ElfFacts) and not facts.symbols.starts_module
