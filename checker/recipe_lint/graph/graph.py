"""Binaries, libraries and tools, joined by `needed`, `dlopen` and `exec` edges."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from recipe_lint.catalog.facts import NEEDS, Need, weaker
from recipe_lint.elf.facts import ElfFacts
from recipe_lint.environment.binding import Unbound
from recipe_lint.environment.loader import Lookup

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
        # Imported late: it takes longer than all of a --quick check.
        import networkx

        self.roots = tuple(roots)
        # Of every node whose content is known.
        self.facts = facts
        self.bindings = tuple(bindings)
        self.network: MultiDiGraph[str] = networkx.MultiDiGraph()
        self.network.add_nodes_from(roots)
        self._edges = tuple(edges)
        for edge in self._edges:
            self.network.add_edge(edge.lookup.requester, edge.target, edge=edge)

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
            for target, parallel in self.network.adj[pending.pop()].items():
                if target not in seen and any(d["edge"].need in enough for d in parallel.values()):
                    seen.add(target)
                    pending.append(target)
        return seen

    def edges_from(self, node: str) -> Iterator[Edge]:
        for parallel in self.network.adj[node].values():
            yield from (data["edge"] for data in parallel.values())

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
        return self._shortest.get(node, [node])
