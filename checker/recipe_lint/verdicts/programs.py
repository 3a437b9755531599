"""What a library may get from a program that loads it, and that the graph does not show."""

import posixpath
from collections.abc import Callable, Iterable
from functools import cached_property

from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.binding import Unbound, is_python_api
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.subject import Binary
from recipe_lint.model.binary import ElfFacts, Import, is_library_name
from recipe_lint.model.package import Package
from recipe_lint.support.text import matches
from recipe_lint.verdicts.need import LIBRARY_FOLDERS

# Nearly every program has these loaded, and all their symbols are versioned.
COMPILER_RUNTIME = ("libstdc++.so.6", "libgcc_s.so.1")


class LoadingPrograms:
    def __init__(self, analysis: Analysis) -> None:
        self._subject, self._environment = analysis.subject, analysis.environment
        self._graph, self._catalog = analysis.graph, analysis.catalog

    def preparer(self, library: Binary, name: str) -> str | None:
        """A binary of the subject that may put `name` within the library's reach."""
        if self._subject.is_entry_point(library):
            return None
        # Other packages' programs load what a linker finds, and they set no variable for it.
        folder = posixpath.dirname(self._subject.source.site_relative(library.opened_as))
        programs = () if folder in LIBRARY_FOLDERS else self._subject.binaries.values()
        setters = (posixpath.basename(x.path) for x in programs if x.facts.may_set_library_path)
        return self._openers.get(name) or next(setters, None)

    @cached_property
    def _openers(self) -> dict[str, str]:
        """By library name: a binary of the subject that spells it out, and calls dlopen."""
        return {
            name: posixpath.basename(binary.opened_as)
            for binary in self._subject.binaries.values()
            if binary.facts.symbols.calls_dlopen
            for name in binary.facts.library_names - {binary.facts.soname, *binary.facts.needed}
        }

    def may_define(self, root: str, unbound: Unbound) -> Callable[[Import], bool]:
        """For unversioned symbols. A plugin or an underlinked library leaves them open."""
        binary = self._subject.binaries.get(root)
        if not binary or self._subject.is_entry_point(binary):
            patterns = self._symbols_of_unlinked_frameworks(root) if binary else []
            return lambda symbol: matches(symbol.name, patterns)
        linked = self._linked_by(unbound.importer)
        # If it links no library that could have dropped the symbol, it was left open on purpose.
        if not linked or self._is_plugin(unbound, linked) or self._has_unread_dependency:
            return lambda symbol: True
        # Another library of a package that it links does not count: the symbol has only moved.
        providers = {self._environment.owner(each.path) for each in linked if each.path}
        return lambda symbol: (
            is_python_api(symbol)
            or symbol.name in self._program_symbols
            or any(
                symbol.name in names and package not in providers
                for package, names in self._dependency_symbols.items()
            )
        )

    def is_known_to_define(self, root: str, unbound: Unbound) -> Callable[[Import], bool]:
        """The same without the benefit of the doubt: the symbol needs a definition somewhere."""
        binary, may_define = self._subject.binaries.get(root), self.may_define(root, unbound)
        if not binary or self._subject.is_entry_point(binary) or self._linked_by(unbound.importer):
            return may_define
        # A library that brings main() calls into the program that links it, as libfl does.
        is_callback = binary.facts.symbols.exports("main") or self._is_plugin(unbound, ())
        return lambda symbol: (
            is_callback
            or is_python_api(symbol)
            or any(
                symbol.name in x
                for x in (self._program_symbols, *self._dependency_symbols.values())
            )
        )

    def _linked_by(self, importer: str) -> list[Lookup]:
        return [
            edge.lookup
            for edge in self._graph.edges_from(importer)
            if edge.lookup.outcome != "system" and edge.lookup.name not in COMPILER_RUNTIME
        ]

    def _symbols_of_unlinked_frameworks(self, root: str) -> list[str]:
        """A bridge to a framework is imported only by those who have loaded that framework."""
        names = [posixpath.basename(node) for node in self._graph.loaded_by(root)]
        return [
            pattern
            for framework in self._catalog.frameworks
            if not self._subject.package(*framework.packages)
            and not any(matches(name, framework.own_libraries) for name in names)
            for pattern in framework.own_symbols
        ]

    def _is_plugin(self, unbound: Unbound, linked: Iterable[Lookup]) -> bool:
        """It has no soname, nothing links it, it uses all it links, and has a plugin's entry."""
        graph, facts = self._graph, self._graph.facts[unbound.importer]
        is_linkable = facts.soname or graph.is_asked_for(unbound.importer)
        exports, entries = facts.symbols.plain, self._catalog.plugin_entry_points
        if is_linkable or not any(matches(name, entries) for name in exports):
            return False
        imports = {symbol.name for symbol in facts.symbols.imports}
        libraries = (read.symbols for x in linked if (read := graph.facts.get(x.path or "")))
        return all(imports & library.plain or imports & library.versioned for library in libraries)

    @cached_property
    def _dependencies(self) -> list[Package]:
        names = self._subject.needs_beyond(self._subject.packages)
        return [package for package in self._environment.closure if package.key in names]

    @cached_property
    def _has_unread_dependency(self) -> bool:
        return not self._environment.contents_known and any(
            package.key not in self._catalog.known_packages for package in self._dependencies
        )

    @cached_property
    def _program_symbols(self) -> frozenset[str]:
        """Of the subject's other binaries, and of every program around it."""
        paths = (path for package in self._environment.closure for path in package.paths)
        programs = (path for path in paths if "/bin/" in path or "/libexec/" in path)
        own = (binary.facts for binary in self._subject.binaries.values())
        return _exports([*own, *self._read(programs)])

    @cached_property
    def _dependency_symbols(self) -> dict[Package, frozenset[str]]:
        """A program that uses the subject links its direct dependencies too, as with MPI."""
        return {
            package: _exports(self._read(filter(is_library_name, package.paths)))
            for package in self._dependencies
        }

    def _read(self, paths: Iterable[str]) -> list[ElfFacts]:
        return [facts for _, facts in filter(None, map(self._environment.read, paths))]


def _exports(binaries: Iterable[ElfFacts]) -> frozenset[str]:
    tables = (facts.symbols for facts in binaries)
    return frozenset().union(*(names for each in tables for names in (each.plain, each.versioned)))
