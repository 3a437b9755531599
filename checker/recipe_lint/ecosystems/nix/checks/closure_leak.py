"""`closure-leak`: build tools that stay in the closure of a store path."""

import os
import posixpath
from itertools import pairwise
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.ecosystems.nix.closure import Store
from recipe_lint.ecosystems.nix.programs import unwrap
from recipe_lint.ecosystems.nix.source import StoreSource
from recipe_lint.ecosystems.nix.store import store_path_of
from recipe_lint.model.report import Hit
from recipe_lint.support.graphs import reachable, shortest_paths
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
    closure = reachable(starts, store.referrers)
    yield Examined(len(closure), "store path")
    suspects = set(filter(leaks.include, closure)).difference(starts)
    # What a compiler refers to is that compiler's business.
    outer = reachable(starts, lambda path: () if path in suspects else store.referrers(path))
    holders = [path for path in outer if path not in suspects]
    ends = ((edge.lookup.requester, edge.target) for edge in context.graph.requests)
    loaded = {store_path_of(path) for both in ends for path in both}
    unused = {}
    for suspect in sorted(suspects.intersection(outer) - loaded):
        files = {each: found for each in holders if (found := store.referrers(each).get(suspect))}
        if not any(_is_a_use(file, source) for same in files.values() for file in same):
            unused[suspect] = files
    references = ((path, other) for path in holders for other in store.referrers(path))
    chains = shortest_paths(references, starts) if unused else {}
    for suspect, files in unused.items():
        chain = chains[suspect]
        size = store.size_of(set(closure).difference(_without(suspect, starts, store)))
        file, owner = files[chain[-2]][0], context.environment.owner(files[chain[-2]][0])
        values = {
            "leaked": posixpath.basename(suspect).partition("-")[2],
            "size": size_text(size),
            "binary": evidence.name_of(file),
            "package": owner.name if owner else posixpath.basename(chain[-2]).partition("-")[2],
        }
        lines = (*(f"{a} refers to {b}" for a, b in pairwise(chain)), f"the reference is in {file}")
        yield Hit(values, file, lines, about=(suspect,))


def _without(gone: str, starts: list[str], store: Store) -> list[str]:
    return reachable(starts, lambda path: store.referrers(path).keys() - {gone})


def _is_a_use(file: str, source: StoreSource) -> bool:
    """A link, a propagated input, a script or a wrapper names a path in order to use it."""
    if "/nix-support/" in file or file.endswith(".py") or os.path.islink(source.store.root + file):
        return True
    return "/bin/" in file and unwrap(source.tree, file).program != file
