"""A subject with all that is known about it."""

from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from recipe_lint.linking.accessories import Accessories
from recipe_lint.linking.building import GraphBuilder
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.graph import LibraryGraph
from recipe_lint.linking.imports import Imports
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.programs import LoadingPrograms
from recipe_lint.linking.subject import Subject
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.source import Source


@dataclass(eq=False)
class Analysis:
    subject: Subject
    environment: Environment
    catalog: Catalog

    @property
    def source(self) -> Source:
        return self.subject.source

    @cached_property
    def graph(self) -> LibraryGraph:
        return GraphBuilder(self.subject, self.environment, self.catalog, self.imports).build()

    @cached_property
    def imports(self) -> Imports:
        return Imports(self.subject, self.environment, self.catalog)

    @cached_property
    def programs(self) -> LoadingPrograms:
        return LoadingPrograms(self.subject, self.environment, self.graph, self.catalog)

    @cached_property
    def accessories(self) -> Accessories:
        return Accessories(self.subject, self.graph, self.catalog, self.imports)

    @cached_property
    def linked_by(self) -> "nx.DiGraph[str]":
        """From each library to those that link it, under the names that findings are about."""
        keys = self.catalog.keys_of
        links = (lookup for lookup in self.graph.lookups() if lookup.kind == "needed")
        return nx.DiGraph([(a, b) for x in links for a in keys(x.name) for b in keys(x.requester)])

    def is_for_gpu(self, lookup: Lookup) -> bool:
        """Whether it asks for a GPU library, or for a tool that compiles for the GPU."""
        return lookup.kind == "exec" or self.catalog.gpu_library(lookup.name) is not None
