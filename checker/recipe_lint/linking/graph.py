"""The library graph: who links, opens and runs what, and how much each is needed."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from recipe_lint.linking.binding import Unbound
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.facts import STATED_NEEDS, StatedNeed, weaker
from recipe_lint.support.graphs import reachable, shortest_paths
from recipe_lint.support.groups import grouped, grouped_pairs

# Why an optional library may still be missed: its requester has the name and calls dlopen, or
# recommends it in a note.
Hint = Literal["named", "recommended"]


class Edge(NamedTuple):
    lookup: Lookup
    need: StatedNeed = "required"
    # Either the bare or the versioned name may be the one that is asked for.
    suffix_unknown: bool = False
    # The name says nothing of the binary: any major's would have done.
    is_guessed: bool = False
    hint: Hint | None = None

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
        edges: Collection[Edge],
        facts: Mapping[str, ElfFacts],
        bindings: Sequence[Binding],
        unused: Collection[str] = (),
        unfound_names: Collection[tuple[str, str]] = (),
        assumed: Collection[str] = (),
    ) -> None:
        """`roots` are the subject's binaries, and `unused` those of them that no run loads.

        `facts` has every node whose contents are known. `unfound_names` are pairs of a root and a
        library that it only names, and would not find. `assumed` are the libraries that were taken
        as loaded because Python code may load them.
        """
        used = [root for root in roots if root not in unused]
        self.roots, self.facts, self.bindings, self.assumed = roots, facts, bindings, assumed
        self._from = grouped(edges, lambda edge: edge.lookup.requester)
        self._askers = grouped_pairs((edge.target, edge.lookup.requester) for edge in edges)
        # For each node, how much the strongest chain that leads to it needs it.
        self.needs: dict[str, StatedNeed] = {}
        for rank, need in enumerate(STATED_NEEDS):
            strong = (e for e in edges if e.need in STATED_NEEDS[rank:])
            targets = grouped_pairs((edge.lookup.requester, edge.target) for edge in strong)
            self.needs |= dict.fromkeys(reachable(used, targets.get), need)
        self.unfound_names = sorted({name for root, name in unfound_names if root in self.needs})
        self.found_names = {edge.lookup.name for edge in edges if not edge.lookup.failed}
        # Both are in load order. In `edges`, each has its need lowered to that of its requester.
        self.requests = list(edges)
        self.edges = [
            edge._replace(need=weaker(edge.need, self.needs.get(edge.lookup.requester, "optional")))
            for edge in edges
        ]

    def lookups(self, needed_only: bool = False) -> list[Lookup]:
        """`needed_only` leaves out those that are optional."""
        return [e.lookup for e in self.edges if not needed_only or e.need != "optional"]

    def edges_from(self, node: str) -> list[Edge]:
        return self._from.get(node, [])

    def is_asked_for(self, node: str) -> bool:
        return node in self._askers

    def loaded_by(self, node: str) -> set[str]:
        """`node`, and all that it loads."""
        return set(reachable([node], lambda each: (edge.target for edge in self.edges_from(each))))

    def roots_loading(self, node: str) -> set[str]:
        """The subject's binaries that load `node`, or are it."""
        return set(reachable([node], self._askers.get)).intersection(self.roots)

    @cached_property
    def _chains(self) -> dict[str, list[str]]:
        return shortest_paths(((e.lookup.requester, e.target) for e in self.requests), self.roots)

    def chain(self, node: str) -> list[str]:
        """A shortest way from one of the subject's own binaries to `node`."""
        return self._chains.get(node, [node])
