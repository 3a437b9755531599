"""A subject in its environment: before its binaries are loaded, and after."""

from dataclasses import dataclass

from recipe_lint.linking.building import GraphBuilder
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.graph import LibraryGraph
from recipe_lint.linking.imports import Imports
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.subject import Subject
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.source import Source


@dataclass(frozen=True, eq=False)
class Situation:
    subject: Subject
    environment: Environment
    catalog: Catalog

    @property
    def source(self) -> Source:
        return self.subject.source

    def is_for_gpu(self, lookup: Lookup) -> bool:
        """Whether it asks for a GPU library, or for a tool that compiles for the GPU."""
        return lookup.kind == "exec" or self.catalog.gpu_library(lookup.name) is not None


@dataclass(frozen=True, eq=False)
class Analysis(Situation):
    imports: Imports
    graph: LibraryGraph


def analyse(subject: Subject, environment: Environment, catalog: Catalog) -> Analysis:
    imports = Imports(subject, environment, catalog)
    graph = GraphBuilder(subject, environment, catalog, imports).build()
    return Analysis(subject, environment, catalog, imports, graph)
