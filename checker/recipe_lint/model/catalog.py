"""All rule files together, and the questions that are asked of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from recipe_lint.model import facts
from recipe_lint.model.facts import FrameworkFacts, GpuLibrary, SystemLibraries, stem_of
from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Requirement, canonical
from recipe_lint.model.rule import Rule, Variant
from recipe_lint.support.errors import CheckError
from recipe_lint.support.graphs import reachable
from recipe_lint.support.records import Located, suggest
from recipe_lint.support.text import matches
from recipe_lint.support.versions import plain_release, release, within
from recipe_lint.support.yaml_nodes import Node


class RuleFile(NamedTuple):
    node: Node
    format: int
    rules: tuple[Rule, ...] = ()
    variants: tuple[Variant, ...] = ()
    frameworks: tuple[FrameworkFacts, ...] = ()
    # One table under two keys.
    gpu_libraries: tuple[GpuLibrary, ...] = ()
    cuda_libraries: tuple[GpuLibrary, ...] = ()
    opens: tuple[facts.Opens, ...] = ()
    conda_packages: Mapping[str, facts.KnownPackage] = {}
    # Names and build strings of packages outside that table which may bring GPU libraries along.
    gpu_packages: tuple[str, ...] = ()
    gpu_builds: tuple[str, ...] = ()
    system_libraries: tuple[SystemLibraries, ...] = ()
    # Files that are never loaded on the package's own platform.
    inert_files: tuple[str, ...] = ()
    # By a pattern for their names: common packages that hold no GPU code, and their libraries.
    cpu_packages: Mapping[str, tuple[str, ...]] = {}
    # Names of the GPU vendor's own packages, which are judged only as dependencies.
    vendor_packages: tuple[str, ...] = ()
    # Packages with which Python code finds and loads the vendor's libraries.
    library_finders: tuple[str, ...] = ()
    # Wheels whose extras bring the vendor's libraries.
    library_collections: tuple[str, ...] = ()
    # Shell patterns for exports by which a program finds its plugins.
    plugin_entry_points: tuple[str, ...] = ()
    # By the name of a GPU platform or a framework: the newest release that the tables describe.
    newest_known: Mapping[str, Located] = {}


def normal_id(name: str) -> str:
    return name.strip().lower().replace("_", "-")


class Catalog:
    def __init__(self, files: Sequence[RuleFile]) -> None:
        """The user's files come last, so their rules and frameworks replace built-in ones."""
        self._files = files
        self.rules: dict[str, Rule] = {}
        self.variants: list[Variant] = []
        self.newest_known: dict[str, str] = {}
        for file in files:
            for rule in file.rules:
                explains = tuple(map(normal_id, rule.explains))
                self._add(rule._replace(id=normal_id(rule.id), explains=explains))
            self.variants += file.variants
            for framework in file.frameworks:  # The limit of one that it replaces is not its own.
                self.newest_known.pop(framework.name.lower(), None)
            for name, newest in file.newest_known.items():
                self.newest_known[name.lower()] = newest.parse(plain_release)
        self.frameworks = list({x.name: x for file in files for x in file.frameworks}.values())
        self.gpu_libraries = [i for f in files for i in (*f.cuda_libraries, *f.gpu_libraries)]
        self.opens = [item for file in files for item in file.opens]
        self.gpu_packages = tuple(item for file in files for item in file.gpu_packages)
        self.vendor_packages = tuple(item for file in files for item in file.vendor_packages)
        self.library_finders = tuple(item for file in files for item in file.library_finders)
        self.library_collections = tuple(i for file in files for i in file.library_collections)
        self.gpu_builds = tuple(item for file in files for item in file.gpu_builds)
        self._inert_files = tuple(item for file in files for item in file.inert_files)
        self.cpu_packages = {name: v for file in files for name, v in file.cpu_packages.items()}
        self.plugin_entry_points = tuple(i for file in files for i in file.plugin_entry_points)
        # The table's names are compared loosely, but a fix has to spell `_openmp_mutex` right.
        self.spellings = {canonical(name): name for file in files for name in file.conda_packages}
        self.known_packages = {
            canonical(name): item for file in files for name, item in file.conda_packages.items()
        }
        self._by_stem: dict[str, GpuLibrary | None] = {}

    def _add(self, rule: Rule) -> None:
        if earlier := self.rules.get(rule.id):
            if earlier.node.file == rule.node.file:
                raise rule.node.error(f"'{rule.id}' is already defined in this file")
            self.variants = [each for each in self.variants if each.rule != rule.id]
        self.rules[rule.id] = rule

    def rule(self, name: str) -> Rule:
        wanted = normal_id(name)
        for rule in self.rules.values():
            if wanted == rule.id or wanted in map(normal_id, rule.aliases):
                return rule
        raise CheckError(f"there is no rule '{name}'; {suggest(wanted, self.rules)}")

    def is_base_library(self, name: str) -> bool:
        """Whether it is a part of glibc, which never drops a symbol."""
        return any(x.symbols_file and matches(name, x.names) for x in self.system_libraries)

    def is_newer(self, name: str, version: str) -> bool:
        """Whether the release is beyond its `newest-known`, where 1.2 takes in 1.2.3."""
        known = release(self.newest_known.get(name.lower(), ""))
        return release(version)[: len(known)] > known

    def framework_of(self, name: str) -> FrameworkFacts | None:
        latest_first = reversed(self.frameworks)
        return next((f for f in latest_first if matches(canonical(name), f.packages)), None)

    def is_unknown_plugin(self, package: Package) -> bool:
        """Whether it is a framework's plugin for the devices of a vendor that no rule knows."""
        if self.framework_of(package.name):
            return False
        files = [f"*-packages/{each}" for f in self.frameworks for each in f.plugin_files]
        return any(matches(package.key, each.plugin_packages) for each in self.frameworks) or any(
            matches(path, files) for path in package.paths
        )

    def gpu_library(self, name: str) -> GpuLibrary | None:
        stem = stem_of(name)
        if stem not in self._by_stem:
            known = (lib for lib in self.gpu_libraries if matches(stem, lib.stems))
            self._by_stem[stem] = next(known, None)
        return self._by_stem[stem]

    def library_key(self, name: str) -> str:
        """What findings about a library are matched by."""
        library = self.gpu_library(name)
        return library.title if library else stem_of(name)

    def keys_of(self, name: str) -> tuple[str, ...]:
        """What a finding about this library is about."""
        return tuple(dict.fromkeys((self.library_key(name), stem_of(name))))

    def gpu_package_names(self, ecosystem: str) -> tuple[str, ...]:
        """How the names of an ecosystem's packages of GPU libraries and tools start."""
        tools = [tool.packages for framework in self.frameworks for tool in framework.tools]
        tables = [*tools, *(library.packages for library in self.gpu_libraries)]
        return tuple(name for table in tables for key, name in table.items() if key == ecosystem)

    def is_inert(self, path: str) -> bool:
        """Whether nothing loads the file. In a `stubs` folder, only a GPU library is a stub."""
        is_stub = "/stubs/" in f"/{path}" and self.gpu_library(path) is not None
        return is_stub or matches(f"/{path}", self._inert_files)

    def holds_no_gpu_code(self, package: str) -> bool:
        """Of another package's, that is: the vendor's own libraries do not count."""
        return package in self.known_packages or matches(package, self.cpu_packages)

    def is_gpu_package(self, name: str) -> bool:
        """Whether the table gives it, or what it brings, a GPU library or a tool."""
        tools = {tool.path for framework in self.frameworks for tool in framework.tools}
        packages = filter(None, map(self.known_packages.get, self.brought_by([name])))
        files = (file for package in packages for file in package.files)
        return any(file in tools or self.gpu_library(file.replace("*", "")) for file in files)

    def gpu_package_starts(self, ecosystem: str) -> tuple[str, ...]:
        """How the names of the packages that bring the GPU's libraries start."""
        return (*self.gpu_package_names(ecosystem), *self.library_collections)

    def is_driver(self, name: str) -> bool:
        library = self.gpu_library(name)
        return library is not None and library.driver

    def stem_of_stub(self, stub: str) -> str:
        named = (lib.stems[0] for lib in self.gpu_libraries if lib.stub == stub)
        return next(named, f"lib{stub}")

    @cached_property
    def system_libraries(self) -> list[SystemLibraries]:
        """With their files' paths made absolute."""

        def beside(file: RuleFile, name: str | None) -> str | None:
            return name and str(Path(file.node.file).parent / name)

        return [
            x._replace(symbols_file=beside(f, x.symbols_file), names_file=beside(f, x.names_file))
            for f in self._files
            for x in f.system_libraries
        ]

    def providers_of(self, path: str, major: int | None = None) -> list[str]:
        """The table's packages that hold a path under the prefix, the best for `major` first."""
        file, table = path.removeprefix("lib/"), self.known_packages
        holders = (name for name in table if matches(file, table[name].files))
        return sorted(holders, key=lambda name: not within(str(major or 99), table[name].cuda))

    def known_closure(self, requirements: Iterable[Requirement]) -> set[str]:
        """The names that these requirements bring, as far as the table knows."""
        return self.brought_by(n.name for n in requirements if not n.is_virtual)

    def brought_by(self, names: Iterable[str]) -> set[str]:
        table = self.known_packages
        return set(
            reachable(names, lambda n: map(canonical, table[n].depends if n in table else ()))
        )

    def gpu_dependencies(self, packages: Iterable[Package]) -> Iterator[Requirement]:
        """The dependencies that the table does not describe, and that may bring GPU code along."""
        for need in (need for package in packages for need in package.depends):
            if need.name in self.known_packages or need.is_virtual:
                continue
            if matches(need.build, self.gpu_builds) or (
                matches(need.name, self.gpu_packages) and "cpu" not in need.build
            ):
                yield need
