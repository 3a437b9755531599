"""What every drawing of the graph shows, as plain records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import networkx as nx

from recipe_lint.linking.loader import Kind
from recipe_lint.model.facts import StatedNeed
from recipe_lint.model.report import Finding

# Worst first. docs/graph.md says what each means.
State = Literal["missing", "faulty", "doubtful", "unchecked", "optional", "found"]
STATES: tuple[State, ...] = ("missing", "faulty", "doubtful", "unchecked", "optional", "found")
FAULTS = STATES[:3]

# What is known of the dependencies: the provider table's word, their file lists, or their files.
Basis = Literal["declared", "solved", "deep", "installed"]

BASE_SYSTEM = "base system"
NOT_FOUND = "not found"
NO_PACKAGE = "no package"


class Node(NamedTuple):
    id: str
    name: str
    # None for what was not found, or is left to the user's machine.
    path: str | None
    # Its package, or BASE_SYSTEM, NOT_FOUND or NO_PACKAGE.
    group: str
    state: State = "found"
    # Why it has that state, or where it comes from.
    note: str = ""
    # It is one of the subject's binaries.
    own: bool = False
    backend: bool = False
    # Positions in the picture's findings.
    findings: tuple[int, ...] = ()
    details: Mapping[str, str] = {}


class Link(NamedTuple):
    source: str
    target: str
    kind: Kind
    # The name that is asked for, and the search path that answered.
    name: str
    via: str
    need: StatedNeed
    # It is on the way from one of the subject's binaries to a fault.
    marked: bool = False


@dataclass(frozen=True)
class Picture:
    target: str
    basis: Basis
    # By id, faults first.
    nodes: Mapping[str, Node]
    links: tuple[Link, ...]
    findings: tuple[Finding, ...]

    @cached_property
    def _network(self) -> "nx.MultiDiGraph[str]":
        network: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        network.add_nodes_from(self.nodes)
        network.add_edges_from((link.source, link.target, {"link": link}) for link in self.links)
        return network

    def outgoing(self, key: str) -> list[Link]:
        return [e["link"] for edges in self._network.succ[key].values() for e in edges.values()]

    def incoming(self, key: str) -> list[Link]:
        return [e["link"] for edges in self._network.pred[key].values() for e in edges.values()]

    def ways_to(self, ends: Iterable[str]) -> dict[str, Link | None]:
        """For each node that leads to one of `ends`, the first link of a shortest way there."""
        return _nearest(ends, [(link.target, link.source, link) for link in self.links])

    @cached_property
    def _arrivals(self) -> dict[str, Link | None]:
        """The last link of each node's chain. An optional link is taken only where it must be."""
        steps = [(link.source, link.target, link) for link in self.links]
        own = (key for key, node in self.nodes.items() if node.own)
        needed = _nearest(own, [step for step in steps if step[2].need != "optional"])
        return _nearest(needed, steps) | needed

    def chain(self, key: str) -> list[Link]:
        """A shortest way from one of the subject's binaries to a node."""
        links = []
        while link := self._arrivals.get(key):
            links.append(link)
            key = link.source
        return links[::-1]


def _nearest(starts: Iterable[str], steps: list[tuple[str, str, Link]]) -> dict[str, Link | None]:
    """For each node that `starts` lead to, the link of the last step on a shortest way."""
    # No node has the empty id, so it can lead to all the starts at once.
    edges: dict[tuple[str, str], Link | None] = {("", key): None for key in starts}
    for here, there, link in steps:
        edges.setdefault((here, there), link)
    graph: nx.DiGraph[str] = nx.DiGraph(list(edges))
    graph.add_node("")
    return {there: edges[here, there] for here, there in nx.bfs_edges(graph, "")}
