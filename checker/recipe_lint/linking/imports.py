"""What Python code loads before a binary asks for it."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import networkx as nx

from recipe_lint.linking.environment import Environment
from recipe_lint.linking.openings import preloaded_paths
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import is_library_name
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import FrameworkFacts, stem_of
from recipe_lint.model.package import Package
from recipe_lint.support.text import matches

# Code that loads libraries is near the top of a package, and is no large part of it.
_DEEPEST_MODULE = 2
_MOST_MODULES = 400
LOADING_CALLS = ("CDLL(", "LoadLibrary(")


class Step(NamedTuple):
    path: str
    is_global: bool = False


class Imports:
    def __init__(self, subject: Subject, environment: Environment, catalog: Catalog) -> None:
        self._subject, self._environment, self._catalog = subject, environment, catalog
        self._has_finder = subject.has_finder(catalog)
        self._copy_of = cache(self._find_copy)
        self._loading_code = cache(self._read_loading_code)

    def of(self, framework: FrameworkFacts) -> Iterator[Step]:
        """What importing it loads, in order."""
        source = self._subject.source
        for preload in framework.preloads:
            yield from (Step(path, preload.global_) for path in preloaded_paths(source, preload))
        yield from (Step(path) for each in framework.core for path in source.in_site(each))

    def frameworks_before(self, name: str) -> Iterator[FrameworkFacts]:
        """Those that a binary which cannot find this library counts on having been imported."""
        needs = self._subject.needs_beyond(())
        for framework in self._catalog.frameworks:
            is_needed = any(matches(need, framework.packages) for need in needs)
            is_other = framework.core and framework is not self._subject.framework
            if is_other and (is_needed or matches(name, framework.own_libraries)):
                yield framework

    def by_path(self, names: Iterable[str]) -> list[Step]:
        """The libraries that Python code loads itself, each after those that it links."""
        links: nx.DiGraph[str] = nx.DiGraph([("", "")])
        pending = [("", name) for name in names]
        for user, name in pending:
            if path := self._copy_of(name):
                _, facts = (path not in links and self._environment.read(path)) or (None, None)
                pending += ((path, each) for each in (facts.needed if facts else ()))
                links.add_edge(user, path)
        return [Step(path) for path in nx.dfs_postorder_nodes(links, "") if path]

    def _find_copy(self, name: str) -> str | None:
        """A copy of the library in site-packages that no run path has to lead to."""
        environment, catalog = self._environment, self._catalog
        for copy in environment.copies(name):
            owner = environment.owner(copy)
            # A finder looks in the vendor's wheels, whoever has asked for them.
            is_sought = bool(catalog.gpu_library(name)) and self._has_finder
            if "-packages/" not in copy or not owner:
                continue
            if owner not in environment.closure and not is_sought:
                continue
            if catalog.is_inert(self._subject.source.show(copy)):
                continue
            # Code that opens another package's file has to spell out its folder too.
            folder = posixpath.basename(posixpath.dirname(copy))
            codes = map(self._loading_code, self._subject.packages)
            if (
                is_sought
                or stem_of(name) in self._loading_code(owner)
                or any(stem_of(name) in code and folder in code for code in codes)
                or (owner not in self._subject.packages and self._is_linked_in(owner, name))
            ):
                return copy
        return None

    def _is_linked_in(self, package: Package, name: str) -> bool:
        """Whether one of its extensions links the library, so that importing it loads that."""
        binaries = filter(None, map(self._environment.read, filter(is_library_name, package.paths)))
        return any(
            name in facts.needed and any(each.startswith("PyInit_") for each in facts.symbols.plain)
            for _, facts in binaries
        )

    def _read_loading_code(self, package: Package) -> str:
        """Its Python modules that use ctypes to load a library."""
        source = self._subject.source
        modules = [path for path in package.paths if path.endswith(".py")]
        modules = [m for m in modules if source.site_relative(m).count("/") <= _DEEPEST_MODULE]
        modules.sort(key=lambda path: (path.count("/"), posixpath.basename(path)))
        texts = filter(None, map(source.tree.text, modules[:_MOST_MODULES]))
        return "\n".join(text for text in texts if any(call in text for call in LOADING_CALLS))
