"""What every drawing of the graph shows, as plain records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from recipe_lint.linking.environment import Basis
from recipe_lint.linking.loader import Kind
from recipe_lint.model.facts import Need
from recipe_lint.model.report import Finding

# Worst first. docs/graph.md says what each means.
State = Literal["missing", "faulty", "doubtful", "unchecked", "optional", "found"]
STATES: tuple[State, ...] = ("missing", "faulty", "doubtful", "unchecked", "optional", "found")
FAULTS = STATES[:3]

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
    need: Need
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
    def outgoing(self) -> dict[str, list[Link]]:
        return self._by_end("source")

    @cached_property
    def incoming(self) -> dict[str, list[Link]]:
        return self._by_end("target")

    def _by_end(self, end: str) -> dict[str, list[Link]]:
        links: dict[str, list[Link]] = {key: [] for key in self.nodes}
        for link in self.links:
            links[getattr(link, end)].append(link)
        return links

    def ways_to(self, ends: Iterable[str]) -> dict[str, Link | None]:
        """For each node that leads to one of `ends`, the first link of a shortest way there."""
        ways: dict[str, Link | None] = dict.fromkeys(ends)
        pending = list(ways)
        for key in pending:
            for link in self.incoming[key]:
                if link.source not in ways:
                    ways[link.source] = link
                    pending.append(link.source)
        return ways

    @cached_property
    def _arrivals(self) -> dict[str, Link | None]:
        """The last link of each node's chain. An optional link is taken only where it must be."""
        arrivals: dict[str, Link | None] = {key: None for key, n in self.nodes.items() if n.own}
        for excluded in ("optional", None):
            pending = list(arrivals)
            for key in pending:
                for link in self.outgoing[key]:
                    if link.target not in arrivals and link.need != excluded:
                        arrivals[link.target] = link
                        pending.append(link.target)
        return arrivals

    def chain(self, key: str) -> list[Link]:
        """A shortest way from one of the subject's binaries to a node."""
        links = []
        while link := self._arrivals.get(key):
            links.append(link)
            key = link.source
        return links[::-1]
