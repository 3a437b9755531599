"""Two walks with networkx that several packages need."""

import sys
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

import networkx as nx

T = TypeVar("T", bound=Hashable)


def reachable(graph: "nx.DiGraph[T]", starts: Iterable[T]) -> list[T]:
    """`starts` and all that they lead to, nearest first. A start need not be in the graph."""
    first = list(dict.fromkeys(starts))
    layers = list(nx.bfs_layers(graph, [node for node in first if node in graph]))
    return first + [node for layer in layers[1:] for node in layer]


def explore(start: T, neighbours: Callable[[T], Iterable[T]]) -> list[T]:
    """The same where the graph is too costly to build: only nodes that are reached are read."""
    edges = nx.generic_bfs_edges(nx.DiGraph(), start, neighbours, depth_limit=sys.maxsize)
    return [start, *(node for _, node in edges)]
