"""Libraries that are found in the wrong place: ahead of another copy, or in no dependency."""

import posixpath
import re

from recipe_lint.checks import evidence
from recipe_lint.checks.absences import is_meant_to_lack
from recipe_lint.checks.base import (
    NEEDS_DEPENDENCIES,
    CannotTell,
    Context,
    DoesNotApply,
    Examined,
    NoParameters,
    Results,
    check,
)
from recipe_lint.checks.import_order import by_import_order
from recipe_lint.ecosystems.interface import NEEDS_PROVIDERS
from recipe_lint.linking.environment import PRELOADED, Via, dependency_closure
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.search import Candidate
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing

# auditwheel puts a library's hash in its name, so that all copies of that name are the same.
_NAMED_BY_CONTENT = re.compile(r"-[0-9a-f]{8}\.")


@check("one-copy-wins", NoParameters, "binaries")
def one_copy_wins(context: Context, _: NoParameters) -> Results:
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
    yield from by_import_order(context, {name for name, _ in groups})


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
    winner = context.graph.facts.get(lookup.path or "")
    for candidate in filter(None, (lookup.search.winner, *lookup.search.losers)):
        facts = candidate.facts
        # Winning over the machine's own folders is what a run path is for.
        if candidate.via.kind == "machine" or not isinstance(facts, ElfFacts):
            continue
        # On a real machine, a copy from outside the packages does no harm by losing.
        names = candidate.path, candidate.found.path
        if context.environment.includes_machine and not context.is_packaged(*names):
            continue
        if candidate.found.path != lookup.path and winner and facts.soname == winner.soname:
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
    if via.kind == "variable":
        case, about = "variable-breaks" if broken else "variable", (*about, str(via))
        return hit._replace(case=case, about=about, fault_in="variables")
    return hit._replace(case="breaks", about=about) if broken else hit


@check("providers-declared", NoParameters, "binaries")
def providers_declared(context: Context, _: NoParameters) -> Results:
    environment = context.environment
    lists = context.ecosystem.dependency_lists
    # A noarch package cannot declare what only one platform needs.
    if lists == "derived" or context.subject.is_noarch:
        yield DoesNotApply()
        return
    if not environment.is_complete:
        yield CannotTell(f"needs the real providers; {NEEDS_PROVIDERS}", "--solve")
        return
    yield Examined(len(context.graph.lookups(needed_only=True)), "request")
    groups: dict[Package | None, list[Lookup]] = {}
    for lookup in context.graph.lookups(needed_only=True):
        if lookup.outcome in ("found", "loaded"):
            for owner in _undeclared_owners(lookup, context):
                groups.setdefault(owner, []).append(lookup)
    brought = {p: dependency_closure([p], environment.packages) for p in groups if p}
    for owner, lookups in groups.items():
        # Depending on the other one brings this one along.
        if owner and any(owner in brought[p] and p not in brought[owner] for p in brought):
            continue
        lookups = evidence.in_order(lookups, context)
        names = list(dict.fromkeys(lookup.name for lookup in lookups))
        lines = [
            *evidence.requests(lookups, context),
            f"found at {context.source.show(posixpath.normpath(lookups[0].opened_as or ''))}",
        ]
        values = {"library": listing(names), "comes": "come" if names[1:] else "comes"}
        values["package"] = owner.name if owner else ""
        case = "wheel" if lists == "partial" else "default"
        case, files = case if owner else f"unowned-{case}", [each.requester for each in lookups]
        adds = (owner.name,) if owner else ()
        yield Hit(values, files[0], tuple(lines), case, files=files, adds=adds)


def _undeclared_owners(lookup: Lookup, context: Context) -> list[Package | None]:
    """The owners, outside the closure, of the link and the file that answered. None is nobody."""
    environment, source = context.environment, context.source
    assert lookup.path and lookup.opened_as
    requester = environment.owner(lookup.requester)
    if environment.system_library(lookup.name) or lookup.path in context.subject.binaries:
        return []
    if context.is_for_gpu(lookup) and context.subject.has_finder(context.catalog):
        return []
    # Whoever adds the library that reads such a file adds the file as well.
    if any(tool.read_by and tool.name == lookup.name for tool in context.subject.tools):
        return []
    # What an undeclared package needs in turn is only a consequence.
    if requester not in environment.closure and lookup.requester not in context.subject.binaries:
        return []
    own_choice = lookup.search.winner if lookup.outcome == "loaded" else None
    if own_choice and environment.owner(own_choice.path) in environment.closure:
        return []
    # Files outside the prefix are the base Python's.
    paths = (p for p in (lookup.opened_as, lookup.path) if not source.show(p).startswith("/"))
    outsiders = (p for p in map(environment.owner, paths) if p not in environment.closure)

    def is_optional(owner: Package) -> bool:
        return owner.key in environment.optional or is_meant_to_lack(lookup, owner.key, context)

    return [owner for owner in outsiders if not (owner and is_optional(owner))][:1]
