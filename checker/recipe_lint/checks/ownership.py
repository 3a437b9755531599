"""Libraries that are found, but by luck: in a package outside the dependency closure."""

import posixpath

from recipe_lint.checks import evidence
from recipe_lint.checks.base import CannotTell, Context, DoesNotApply, NoParameters, Results, check
from recipe_lint.ecosystems.interface import NEEDS_PROVIDERS
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing


@check("providers-declared", NoParameters, "binaries")
def providers_declared(context: Context, _: NoParameters) -> Results:
    environment = context.environment
    lists = context.ecosystem.dependency_lists
    # A noarch package cannot declare what only one platform needs.
    if lists == "derived" or context.subject.is_noarch:
        yield DoesNotApply()
        return
    if not environment.is_complete:
        yield CannotTell(f"needs the real providers; {NEEDS_PROVIDERS}")
        return
    groups: dict[Package | None, list[Lookup]] = {}
    for edge in context.graph.edges:
        lookup = edge.lookup
        if lookup.outcome in ("found", "loaded") and edge.need != "optional":
            for owner in _undeclared_owners(lookup, context):
                groups.setdefault(owner, []).append(lookup)
    for owner, lookups in groups.items():
        lookups = evidence.in_order(lookups, context)
        names = list(dict.fromkeys(lookup.name for lookup in lookups))
        lines = [
            *evidence.requests(lookups, context),
            f"found at {context.source.show(posixpath.normpath(lookups[0].opened_as or ''))}",
        ]
        values = {"library": listing(names), "comes": "come" if names[1:] else "comes"}
        values["package"] = owner.name if owner else ""
        case = "wheel" if lists == "partial" else "default"
        yield Hit(values, lookups[0].requester, tuple(lines), case if owner else f"unowned-{case}")


def _undeclared_owners(lookup: Lookup, context: Context) -> list[Package | None]:
    """The owners, outside the closure, of the link and the file that answered. None is nobody."""
    environment, source = context.environment, context.source
    assert lookup.path and lookup.opened_as
    requester = environment.owner(lookup.requester)
    if environment.system_library(lookup.name) or lookup.path in context.subject.binaries:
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
    return [owner for owner in outsiders if not (owner and owner.key in environment.optional)][:1]
