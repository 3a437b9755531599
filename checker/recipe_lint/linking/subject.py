"""The subject: what gets one report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.ecosystems.nix.providers import file_claims, reference_claims
from recipe_lint.model.binary import Damage, ElfFacts, ElfRequest, is_library_name
from recipe_lint.model.facts import Framework
from recipe_lint.model.package import Ecosystem, Package, Platform
from recipe_lint.model.source import Source
from recipe_lint.model.tree import Found
from recipe_lint.support.text import matches
from recipe_lint.vendors.nvidia.claims import Claim, cuda_claims, labels

# ELF is also the container for code that no CPU runs.
_DEVICE_CODE = ("cuda", "amdgpu", "bpf", "intelgt", "none")


class Binary(NamedTuple):
    # Its real path, and the shortest of its names: $ORIGIN depends on which is opened.
    path: str
    opened_as: str
    facts: ElfFacts
    package: Package

    @property
    def is_extension(self) -> bool:
        module = self.opened_as.rpartition("/")[2].partition(".")[0]
        return self.facts.symbols.exports(f"PyInit_{module}")


@dataclass(frozen=True, eq=False)
class Subject:
    label: str
    source: Source
    packages: tuple[Package, ...]
    framework: Framework | None
    platform: Platform
    claims: tuple[Claim, ...]
    # Programs and libraries for the subject's own CPU, by real path.
    binaries: Mapping[str, Binary]
    foreign: tuple[Binary, ...]
    damaged: Mapping[str, Damage]

    @property
    def ecosystem(self) -> Ecosystem:
        """The terms in which fixes are given. Where pip has a hand in it, they are pip's."""
        return max((package.ecosystem for package in self.packages), key="pip".__eq__)

    @property
    def cuda_major(self) -> int | None:
        return next((claim.major for claim in self.claims if claim.major), None)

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
    def backends(self) -> list[Binary]:
        """The framework's binaries that hold its GPU backend."""
        patterns = self.framework.backends if self.framework else ()
        return [
            binary
            for binary in self.binaries.values()
            if (binary.facts.has_gpu_code or binary.facts.stubs)
            and matches(self.source.site_relative(binary.opened_as), patterns)
        ]


def make_subject(
    source: Source,
    packages: Sequence[Package],
    catalog: Catalog,
    request: ElfRequest,
    expect: str | None,
) -> Subject:
    framework = catalog.framework_of(packages[0].name)
    platform = next((p.platform for p in packages if p.platform.system), Platform())
    binaries: list[Binary] = []
    damaged: dict[str, Damage] = {}
    for package, path, opened_as, facts in _read_files(source, packages, catalog, request):
        if isinstance(facts, Damage):
            damaged[path] = facts
        elif facts.kind != "other" and facts.machine not in _DEVICE_CODE:
            binaries.append(_as_imported(Binary(path, opened_as, facts, package), source))
    native = {b.path: b for b in binaries if platform.machine in (None, b.facts.machine)}
    claims = list(labels(packages, framework))
    if source.store and expect != "cpu":
        facts_of = {path: binary.facts for path, binary in native.items()}
        claims += file_claims(source, packages, facts_of, framework, catalog)
        claims = claims or list(reference_claims(source, packages, catalog))
    label = source.label
    if source.installed or len(packages) < len(source.packages):
        label += f" ({', '.join(map(str, packages))})"
    return Subject(
        label=label,
        source=source,
        packages=tuple(packages),
        framework=framework,
        platform=platform,
        claims=cuda_claims(claims, expect),
        binaries=native,
        foreign=tuple(binary for binary in binaries if binary.path not in native),
        damaged=damaged,
    )


def _as_imported(binary: Binary, source: Source) -> Binary:
    """In a forest of links, an extension's $ORIGIN is the folder of its link."""
    if source.store and binary.is_extension:
        for site in source.site_folders:
            path = f"{site}/{source.site_relative(binary.opened_as)}"
            if (found := source.tree.find(path)) and found.path == binary.path:
                return binary._replace(opened_as=path)
    return binary


def _read_files(
    source: Source, packages: Sequence[Package], catalog: Catalog, request: ElfRequest
) -> Iterator[tuple[Package, str, str, ElfFacts | Damage]]:
    """(package, real path, shortest name, facts) for each binary and each damaged library."""
    for package in packages:
        if package.platform.system not in (None, "linux"):
            continue
        paths = set(package.paths)
        names: dict[str, list[str]] = {}
        for path in sorted(paths):
            if matches(f"/{source.show(path)}", catalog.inert_files):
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
            elif found.entry.kind == "listed":
                if found.entry.size == 0 and is_library_name(path):
                    yield package, path, path, Damage("it is empty")
            # A link to another package's file is not this one's binary; an installer's link is.
            elif found.entry.kind == "file" and (found.path in paths or should_be_file):
                names.setdefault(found.path, []).append(path)
        for real, aliases in () if source.quick else names.items():
            if facts := source.tree.binary(real, request):
                yield package, real, min(aliases, key=lambda p: (p.count("/"), p != real)), facts
