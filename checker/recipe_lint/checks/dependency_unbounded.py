"""`dependency-unbounded`: linked libraries whose next major an installer would take."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.binary import is_library_name
from recipe_lint.model.facts import stem_of, suffix_of
from recipe_lint.model.report import Hit
from recipe_lint.model.requirement import Requirement, canonical
from recipe_lint.support.graphs import reachable
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, matches
from recipe_lint.verdicts.wanted import wanted_library


class Lasting(NamedTuple):
    # Shell patterns for libraries whose makers keep every old symbol under the same name.
    libraries: tuple[str, ...] = ()


@check("linked-ranges-bounded", "binaries")
def linked_ranges_bounded(context: Context, lasting: Lasting) -> Results:
    subject = context.subject
    needs = grouped((n for each in subject.packages for n in each.depends), lambda need: need.name)
    declared = set(needs)
    links = [
        (lookup, names)
        for lookup in context.graph.lookups(needed_only=True)
        if lookup.kind == "needed" and lookup.requester in subject.binaries
        if lookup.outcome != "system" and (names := _providers(lookup, declared, context))
    ]
    if not links:
        yield DoesNotApply()
        return
    yield Examined(len({names[0] for _, names in links}), "provider")
    bounded = _bounded(declared, context)
    loose = [
        (lookup, names[0])
        for lookup, names in links
        if bounded.isdisjoint(names) and not matches(lookup.name, lasting.libraries)
        if not any(_name_settles(lookup, name, context) for name in names)
    ]
    for name, same in sorted(grouped(loose, lambda each: each[1]).items()):
        yield _hit(name, needs.get(name, []), [lookup for lookup, _ in same], context)


def _providers(lookup: Lookup, declared: set[str], context: Context) -> list[str]:
    """The dependencies that own the link and the file. Without their files, those that should."""
    environment = context.environment
    if lookup.failed:
        likely = () if environment.is_complete else _likely_providers(lookup.name, context)
        named = [name for name in likely if name in declared]
        # A package may have been split, as libgdal-core was from libgdal.
        parts = sorted(
            each for each in declared if each.startswith(f"{canonical(stem_of(lookup.name))}-")
        )
        return named + parts if named else []
    owners = [environment.owner(path or "") for path in (lookup.opened_as, lookup.path)]
    if any(owner in context.subject.packages for owner in owners):
        return []
    names = (owner.key for owner in owners if owner and owner in environment.closure)
    # The table does not know how one dependency bounds another.
    return [name for name in dict.fromkeys(names) if environment.is_complete or name in declared]


def _likely_providers(name: str, context: Context) -> Iterator[str]:
    yield canonical(wanted_library(name, context).provider or "")
    for framework in context.catalog.frameworks:
        if framework is not context.subject.framework and matches(name, framework.own_libraries):
            yield from framework.packages
    stem, major = canonical(stem_of(name)), suffix_of(name).partition(".")[0]
    yield from (stem, stem.removeprefix("lib"), f"{stem}{major}", f"{stem}-{major}")


def _bounded(declared: set[str], context: Context) -> set[str]:
    """The names to which a chain of upper bounds leads from the subject."""
    bounds: dict[str, set[str]] = {}
    for package in context.environment.closure:
        needs = (*package.depends, *package.constrains)
        # A wheel may name one file, as NAME @ URL.
        names = {need.name for need in needs if need.range.has_ceiling or "@" in need.text}
        if package not in context.subject.packages and any(map(is_library_name, package.paths)):
            # A library is rebuilt under the same version when what it links moves on.
            names -= declared
        bounds.setdefault(package.key, set()).update(names)
    return set(reachable((package.key for package in context.subject.packages), bounds.get))


def _name_settles(lookup: Lookup, provider: str, context: Context) -> bool:
    """Another soname would be another package, as with libfoo3, or for another GPU platform."""
    numbers = re.findall(r"\d+", provider)
    if numbers and numbers[-1] == suffix_of(lookup.name).partition(".")[0]:
        return True
    library, subject = context.catalog.gpu_library(lookup.name), context.subject
    follows_platform = library is not None and not library.suffixes[1:]
    return follows_platform and bool(numbers or any(map(subject.major_of, subject.packages)))


def _hit(name: str, written: list[Requirement], lookups: list[Lookup], context: Context) -> Hit:
    lookups = evidence.in_order(lookups, context)
    libraries = list(dict.fromkeys(lookup.name for lookup in lookups))
    package = written[0].spelling if written else name
    declared = listing(dict.fromkeys(need.text for need in written))
    values = {"library": listing(libraries, 2), "package": package}
    why = f"the dependency is {declared}" if written else f"{name} comes only with another package"
    recipe = context.subject.packages[0].recipe
    return Hit(
        values,
        lookups[0].requester,
        (*evidence.requests(lookups, context), why),
        about=(name,),
        recipe=recipe.line_requiring(package) if recipe else None,
        files=[lookup.requester for lookup in lookups],
    )
