"""Binaries of which a run needs only one, where no pack says so."""

import posixpath
from functools import cached_property
from itertools import filterfalse

from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.subject import Binary
from recipe_lint.model.facts import stem_of
from recipe_lint.support.groups import grouped


class Choices:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._binaries = analysis, analysis.subject.binaries.values()
        self._lacking: dict[str, set[str]] = {}

    @cached_property
    def all(self) -> set[Binary]:
        """Python code picks among them, or they link different releases of one library."""
        links = [(name, each) for each in self._binaries for name in each.facts.needed]
        by_library = grouped(links, lambda link: stem_of(link[0])).values()
        rivals = {each for same in by_library if len(dict(same)) > 1 for _, each in same}
        return rivals.union(filter(self._analysis.imports.is_a_choice, self._binaries))

    def is_replaced(self, binary: Binary) -> bool:
        """A file of the same name loads with other releases of what this one lacks."""
        twins = self._twins_of(binary)
        if not twins or not (lacking := self.lacked_by(binary)):
            return False
        usable = (each for each in twins if not self.lacked_by(each))
        others = ({x.name for x in self._links_from(each)} - lacking for each in usable)
        return any(set(map(stem_of, lacking)) <= set(map(stem_of, names)) for names in others)

    def is_for_other_install(self, binary: Binary) -> bool:
        """It is replaced, and none of the GPU libraries that set it apart is installed."""
        if not self.is_replaced(binary):
            return False
        twins = (each.facts.needed for each in self._twins_of(binary))
        catalog, environment = self._analysis.catalog, self._analysis.environment
        lacking = self.lacked_by(binary)
        return set(binary.facts.needed).difference(*twins) <= lacking and all(
            catalog.gpu_library(name) and not environment.listed_as(name) for name in lacking
        )

    def lacked_by(self, binary: Binary) -> set[str]:
        """On a machine that has the driver."""
        if binary.path not in self._lacking:
            failed = (each.name for each in self._links_from(binary) if each.failed)
            self._lacking[binary.path] = set(filterfalse(self._analysis.catalog.is_driver, failed))
        return self._lacking[binary.path]

    def _twins_of(self, binary: Binary) -> list[Binary]:
        return [each for each in self._by_name[_name(binary)] if each is not binary]

    def _links_from(self, binary: Binary) -> list[Lookup]:
        graph = self._analysis.graph
        edges = (edge for node in graph.loaded_by(binary.path) for edge in graph.edges_from(node))
        return [edge.lookup for edge in edges if edge.lookup.kind == "needed"]

    @cached_property
    def _by_name(self) -> dict[str, list[Binary]]:
        return grouped(self._binaries, _name)


def _name(binary: Binary) -> str:
    return posixpath.basename(binary.opened_as)
