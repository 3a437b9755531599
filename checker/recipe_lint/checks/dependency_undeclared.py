"""`dependency-undeclared`: libraries that are found, but in no dependency."""

import posixpath

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.ecosystems.interface import NEEDS_PROVIDERS
from recipe_lint.linking.environment import dependency_closure
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.package import Package
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import listing
from recipe_lint.verdicts.optional import is_meant_to_lack


@check("providers-declared", "binaries")
def providers_declared(context: Context) -> Results:
    environment = context.environment
    # A noarch package cannot declare what only one platform needs.
    if context.subject.is_noarch:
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
        files, case = [each.requester for each in lookups], "default" if owner else "unowned"
        hit = Hit(values, files[0], tuple(lines), case, files=files)
        severity = context.verdicts.severity_in(files)
        yield hit._replace(adds=(owner.name,) if owner else (), severity=severity)


def _undeclared_owners(lookup: Lookup, context: Context) -> list[Package | None]:
    """The owners, outside the closure, of the link and the file that answered. None is nobody."""
    environment, source = context.environment, context.source
    assert lookup.path and lookup.opened_as
    # Files outside the prefix are the base Python's.
    paths = (p for p in (lookup.opened_as, lookup.path) if not source.show(p).startswith("/"))
    outsiders = [p for p in map(environment.owner, paths) if p not in environment.closure]
    if not outsiders or lookup.path in context.subject.binaries:
        return []
    if environment.system_library(lookup.name):
        return []
    requester = environment.owner(lookup.requester)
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
    # A dependency may offer what it opens under an extra, as TensorFlow does CUDA.
    if requester:
        offered = dependency_closure([requester], environment.packages)
        outsiders = [each for each in outsiders if each not in offered]

    def is_optional(owner: Package) -> bool:
        return owner.key in environment.optional or is_meant_to_lack(lookup, owner.key, context)

    return [owner for owner in outsiders if not (owner and is_optional(owner))][:1]
