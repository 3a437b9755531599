"""Binaries, libraries and tools, joined by `needed`, `dlopen` and `exec` edges."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from recipe_lint.linking.binding import Unbound
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.facts import NEEDS, Need, weaker

if TYPE_CHECKING:
    from networkx import MultiDiGraph


class Edge(NamedTuple):
    lookup: Lookup
    need: Need = "required"
    # Either the bare or the versioned name may be the one that is asked for.
    suffix_unknown: bool = False

    @property
    def target(self) -> str:
        """A node: a real path, or the name of what is missing or is the system's."""
        return self.lookup.path or self.lookup.name


class Binding(NamedTuple):
    """What stayed unbound when `root` was loaded."""

    root: str
    unbound: Unbound


class LibraryGraph:
    def __init__(
        self,
        roots: Sequence[str],
        edges: Iterable[Edge],
        facts: Mapping[str, ElfFacts],
        bindings: Sequence[Binding],
    ) -> None:
        self.roots = tuple(roots)
        # Of every node whose content is known.
        self.facts = facts
        self.bindings = tuple(bindings)
        self._edges = tuple(edges)
        self._outgoing: dict[str, list[Edge]] = {}
        for edge in self._edges:
            self._outgoing.setdefault(edge.lookup.requester, []).append(edge)

    @cached_property
    def network(self) -> "MultiDiGraph[str]":
        """Built on first use: importing networkx costs a fifth of a healthy package's check."""
        import networkx

        network: MultiDiGraph[str] = networkx.MultiDiGraph()
        network.add_nodes_from(self.roots)
        for edge in self._edges:
            network.add_edge(edge.lookup.requester, edge.target, edge=edge)
        return network

    @cached_property
    def needs(self) -> dict[str, Need]:
        """For each node, how much the strongest chain that leads to it needs it."""
        needs: dict[str, Need] = {}
        for need in NEEDS:
            needs.update(dict.fromkeys(self.reachable(self.roots, need), need))
        return needs

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        """Each with its need lowered to that of its requester."""
        return tuple(
            edge._replace(need=weaker(edge.need, self.needs.get(edge.lookup.requester, "optional")))
            for edge in self._edges
        )

    def reachable(self, starts: Iterable[str], need: Need = "optional") -> set[str]:
        """`starts`, and all that they load through edges of at least this need."""
        enough = NEEDS[NEEDS.index(need) :]
        seen, pending = set(starts), list(starts)
        while pending:
            for edge in self.edges_from(pending.pop()):
                if edge.need in enough and edge.target not in seen:
                    seen.add(edge.target)
                    pending.append(edge.target)
        return seen

    @cached_property
    def targets(self) -> frozenset[str]:
        """The nodes that something asks for."""
        return frozenset(edge.target for edge in self._edges)

    def edges_from(self, node: str) -> Sequence[Edge]:
        return self._outgoing.get(node, ())

    @cached_property
    def _shortest(self) -> dict[str, list[str]]:
        import networkx

        return (
            networkx.multi_source_dijkstra_path(self.network, list(self.roots))
            if self.roots
            else {}
        )

    def chain(self, node: str) -> list[str]:
        """A shortest way from one of the subject's own binaries to `node`."""
        return [node] if node in self.roots else self._shortest.get(node, [node])
