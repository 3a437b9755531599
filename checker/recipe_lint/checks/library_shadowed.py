"""`library-shadowed`: a copy of a library that wins over the intended one."""

import posixpath
import re
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import (
    NEEDS_DEPENDENCIES,
    Context,
    Examined,
    Results,
    check,
)
from recipe_lint.checks.import_order import by_import_order
from recipe_lint.linking.environment import PRELOADED, Via
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.search import Candidate
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing

# auditwheel puts a library's hash in its name, so that all copies of that name are the same.
_NAMED_BY_CONTENT = re.compile(r"-[0-9a-f]{8}\.")


class Copies(NamedTuple):
    # Of the copies that other packages load, only those of GPU libraries count.
    gpu_rivals_only: bool = False


@check("one-copy-wins", "binaries")
def one_copy_wins(context: Context, copies: Copies) -> Results:
    if not context.environment.contents_known:
        yield NEEDS_DEPENDENCIES
        return
    yield Examined(len(context.graph.lookups(needed_only=True)), "request")
    groups: dict[tuple[str, str], list[tuple[Lookup, Candidate]]] = {}
    for lookup in context.graph.lookups(needed_only=True):
        if lookup.path and (loser := _loser(lookup, context)):
            groups.setdefault((lookup.name, lookup.path), []).append((lookup, loser))
    by_entry: dict[object, list[Hit]] = {}
    for group in groups.values():
        hit = _shadowing(group, context)
        if hit.fault_in == "variables":
            by_entry.setdefault(hit.values["entry"], []).append(hit)
        else:
            yield hit
    yield from map(_of_one_entry, by_entry.values())
    yield from by_import_order(context, {name for name, _ in groups}, copies.gpu_rivals_only)


def _of_one_entry(hits: list[Hit]) -> Hit:
    """One folder in a variable is one cause, and gets the message of its worst library."""
    hits = sorted(hits, key=lambda hit: hit.case == "variable")
    return hits[0]._replace(
        evidence=tuple(line for hit in hits for line in hit.evidence),
        about=tuple(dict.fromkeys(key for hit in hits for key in hit.about)),
    )


def _loser(lookup: Lookup, context: Context) -> Candidate | None:
    """The first other copy that the requester's search reaches."""
    if lookup.kind == "exec" or lookup.outcome not in ("found", "loaded"):
        return None
    if _NAMED_BY_CONTENT.search(lookup.name):
        return None
    if not (binary := context.environment.read(lookup.path)):
        return None
    found, winner = binary
    for candidate in filter(None, (lookup.search.winner, *lookup.search.losers)):
        facts = candidate.facts
        # Winning over the machine's own folders is what a run path is for.
        if candidate.via.kind == "machine" or not isinstance(facts, ElfFacts):
            continue
        # A copy from outside the packages, such as the base Python's, does no harm by losing.
        if not context.is_packaged(candidate.path, candidate.found.path):
            continue
        if candidate.found.file != found.file and facts.soname == winner.soname:
            return candidate
    return None


def _how_it_won(lookup: Lookup, context: Context) -> tuple[Via, str]:
    """What led to the winner, and the entry in it."""
    environment = context.environment
    for entry in environment.preloaded:
        if entry == lookup.opened_as:
            return PRELOADED, entry
    # For `doctor` it matters which variable let the first requester find it.
    others = (edge.lookup for edge in context.graph.edges if environment.includes_machine)
    for each in (lookup, *(other for other in others if other.outcome == "found")):
        if (winner := each.search.winner) and winner.found.path == lookup.path:
            return winner.via, posixpath.dirname(winner.path)
    return Via("other", "it is already loaded"), ""


def _shadowing(group: list[tuple[Lookup, Candidate]], context: Context) -> Hit:
    lookups = evidence.in_order((lookup for lookup, _ in group), context)
    first = lookups[0]
    loser = next(candidate for lookup, candidate in group if lookup.requester == first.requester)
    assert first.path and first.opened_as and isinstance(loser.facts, ElfFacts)
    show, symbols = context.source.show, loser.facts.symbols
    unbound = [binding.unbound for binding in context.graph.bindings]
    lacking = (version for u in unbound for name, version in u.versions if name == first.name)
    broken = [version for version in lacking if version in symbols.defined_versions]
    broken += [symbol.name for u in unbound for symbol in u.symbols if symbols.defines(symbol)]
    via, entry = _how_it_won(first, context)
    lines = [
        *evidence.requests(lookups, context),
        f"{show(first.path)} wins ({via})",
        f"{show(loser.found.path)} loses ({loser.via})",
        *([f"only the losing copy defines {listing(broken)}"] if broken else []),
    ]
    values = {
        "library": first.name,
        "winner": show(first.path),
        "loser": show(loser.found.path),
        "via": via,
        "entry": entry,
        "symbols": listing(broken, 2),
    }
    about = (*context.catalog.keys_of(first.name), *broken)
    hit = Hit(values, first.requester, tuple(lines), files=[each.requester for each in lookups])
    hit = hit._replace(intruder=first.opened_as)
    if via.kind == "variable":
        case, about = "variable-breaks" if broken else "variable", (*about, str(via))
        return hit._replace(case=case, about=about, fault_in="variables")
    return hit._replace(case="breaks", about=about) if broken else hit
