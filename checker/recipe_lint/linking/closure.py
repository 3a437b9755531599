"""Which packages a subject depends on, by what they all declare."""

from collections.abc import Iterator, Sequence

import networkx as nx

from recipe_lint.model.package import Package, canonical
from recipe_lint.support.graphs import reachable


def dependency_closure(roots: Sequence[Package], around: Sequence[Package]) -> frozenset[Package]:
    by_name: dict[str, list[Package]] = {}
    for package in around:
        for name in {package.key, *_distributions(package)}:
            by_name.setdefault(name, []).append(package)
    asked = {(n.name, extra) for package in around for n in package.depends for extra in n.extras}
    graph: nx.DiGraph[Package] = nx.DiGraph()
    for package in {*roots, *around}:
        # Nothing records which extras the user asked for, so those of the subject all count.
        needs = [
            need.name
            for need in package.depends
            if not need.extra or package in roots or (package.key, canonical(need.extra)) in asked
        ]
        for name in (*needs, *package.implied):
            graph.add_edges_from((package, other) for other in by_name.get(name, ()))
    return frozenset(reachable(graph, roots))


def _distributions(package: Package) -> Iterator[str]:
    """The names under which Python knows a package, which may differ from its own."""
    for path in package.paths:
        if path.endswith(".dist-info/METADATA"):
            yield canonical(path.split("/")[-2].partition("-")[0])
