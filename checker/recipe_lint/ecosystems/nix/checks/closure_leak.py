"""`closure-leak`: build tools that stay in the closure of a store path."""

import os
import posixpath
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.ecosystems.nix.programs import unwrap
from recipe_lint.ecosystems.nix.source import StoreSource
from recipe_lint.ecosystems.nix.store import store_path_of
from recipe_lint.model.report import Hit
from recipe_lint.support.graphs import reachable
from recipe_lint.support.text import matches, size_text


class Leaks(NamedTuple):
    # Shell patterns for the names of store paths that are only for building, without the hash.
    names: tuple[str, ...]
    but_not: tuple[str, ...] = ()

    def include(self, path: str) -> bool:
        name = posixpath.basename(path).partition("-")[2]
        return matches(name, self.names) and not matches(name, self.but_not)


@check("closure-lean", "binaries")
def closure_lean(context: Context, leaks: Leaks) -> Results:
    source, subject = context.source, context.subject
    if not isinstance(source, StoreSource):
        yield DoesNotApply()
        return
    store = source.store
    starts = sorted({holder for path in subject.binaries if (holder := store_path_of(path))})
    references: nx.DiGraph[str] = nx.DiGraph()
    for path in {each for start in starts for each in store.whole_closure(start)}:
        references.add_node(path)
        references.add_edges_from((path, other) for other in store.referrers(path))
    yield Examined(len(references), "store path")
    suspects = set(filter(leaks.include, references)).difference(starts)
    # What a compiler refers to is that compiler's business.
    outer: nx.DiGraph[str] = nx.DiGraph([e for e in references.edges if e[0] not in suspects])
    outer.add_nodes_from(starts)
    chains = nx.multi_source_dijkstra_path(outer, starts) if starts else {}
    loaded = set(map(store_path_of, context.graph.network))
    for suspect in sorted(suspects.intersection(chains) - loaded):
        holders = [each for each in outer.pred[suspect] if each in chains]
        files = {each: store.referrers(each)[suspect] for each in holders}
        if any(_is_a_use(file, source) for same in files.values() for file in same):
            continue
        chain = chains[suspect]
        without: nx.DiGraph[str] = nx.DiGraph([e for e in references.edges if suspect not in e])
        size = store.size_of(set(references).difference(reachable(without, starts)))
        file, owner = files[chain[-2]][0], context.environment.owner(files[chain[-2]][0])
        values = {
            "leaked": posixpath.basename(suspect).partition("-")[2],
            "size": size_text(size),
            "binary": evidence.name_of(file),
            "package": owner.name if owner else posixpath.basename(chain[-2]).partition("-")[2],
        }
        lines = (*(f"{a} refers to {b}" for a, b in pairwise(chain)), f"the reference is in {file}")
        yield Hit(values, file, lines, about=(suspect,))


def _is_a_use(file: str, source: StoreSource) -> bool:
    """A link, a propagated input, a script or a wrapper names a path in order to use it."""
    if "/nix-support/" in file or file.endswith(".py") or os.path.islink(source.store.root + file):
        return True
    return "/bin/" in file and unwrap(source.tree, file).program != file
