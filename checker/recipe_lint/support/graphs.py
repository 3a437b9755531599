"""Walks through graphs. networkx takes 0.1 s to import, so only those that are rare use it."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T] | None]) -> list[T]:
    """`starts` and all that they lead to, nearest first. Only these are asked for neighbours."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for other in neighbours(node) or ():
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def shortest_paths(edges: Iterable[tuple[T, T]], starts: Collection[T]) -> dict[T, list[T]]:
    """To each node that can be reached, from the nearest of `starts`."""
    import networkx as nx

    graph: nx.DiGraph[T] = nx.DiGraph(list(edges))
    graph.add_nodes_from(starts)
    return nx.multi_source_dijkstra_path(graph, starts) if starts else {}
