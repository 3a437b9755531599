"""`library-missing` and `cuda-library-missing`: the verdicts on libraries, as findings."""

from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.binaries.python_loads import PythonLoad
from recipe_lint.binaries.python_values import UNKNOWN
from recipe_lint.checks import evidence
from recipe_lint.checks.absences import Absence, doubts, remedy
from recipe_lint.checks.base import Context, Examined, Results, check
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.facts import stem_of, suffix_of
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.verdicts.supply import DAMAGED
from recipe_lint.verdicts.wanted import wanted_library

_HOW = {"needed": "linked", "dlopen": "opened at run time"}
_TOLD_TOGETHER = ("left-to-machine", "not-in-image", "not-promised", "accessory")


class Which(NamedTuple):
    # The default GPU platform's libraries, or all the others.
    cuda: bool
    # What stands before a provider's name in a fix, where packages come in sets.
    package_set: str = ""


@check("libraries-resolve", "binaries")
def libraries_resolve(context: Context, which: Which) -> Results:
    yield from examined_libraries(context, which)
    yield from (library_hit(group, context) for group in faults_by_cause(context, which))


def examined_libraries(context: Context, which: Which) -> Results:
    """What was looked at, and what stays undecided."""
    lookups = (x for x in context.graph.lookups(needed_only=True) if _is_judged(x, which, context))
    yield Examined(len({lookup.name for lookup in lookups}), "library")
    yield from doubts((lookup.name, verdict) for lookup, verdict in _absences(context, which))
    has_imported = "load" in context.runtime and context.runtime["load"].status == "passed"
    if not which.cuda and context.imports.is_followed and not has_imported:
        yield from (_of_unfound(load, context) for load in context.imports.code.unfound())


def faults_by_cause(context: Context, which: Which) -> list[list[Absence]]:
    def cause(absence: Absence) -> tuple[str, str]:
        lookup, verdict = absence
        if verdict.case in _TOLD_TOGETHER:
            return verdict.case, ""
        # A library that cannot be reached is each requester's own fault, not its provider's.
        is_own_fault = verdict.case == "unreachable" and which.cuda
        return verdict.case, lookup.name if is_own_fault else verdict.lack.package or lookup.name

    faults = (x for x in _absences(context, which) if x[1].severity and x[1].lack != DAMAGED)
    return [group for _, group in sorted(grouped(faults, cause).items(), key=lambda each: each[0])]


def _absences(context: Context, which: Which) -> list[Absence]:
    return [x for x in context.verdicts.requests.values() if _is_judged(x[0], which, context)]


def _is_judged(lookup: Lookup, which: Which, context: Context) -> bool:
    library = context.catalog.gpu_library(lookup.name)
    return lookup.kind != "exec" and which.cuda == (library is not None and not library.platform)


def _of_unfound(load: PythonLoad, context: Context) -> Hit | CannotTell:
    show, module = context.source.show, context.source.site_relative(load.module)
    if not (path := context.imports.code.own_file(load)):
        names = listing(evidence.name_of(each).replace(UNKNOWN, "*") for each in load.paths)
        return CannotTell(f"on import, {module} opens {names}, which only a run can find")
    name, package = evidence.name_of(path), context.subject.packages[0].name
    values = {"library": name, "name": name, "is": "is", "how": _HOW["dlopen"], "package": package}
    line = f"on import, {show(load.module)} opens {show(path)}"
    values["binary"] = module
    return Hit(values, load.module, (line,), "own", context.catalog.keys_of(name))


def library_hit(group: list[Absence], context: Context) -> Hit:
    lookups = evidence.in_order((lookup for lookup, _ in group), context)
    first, verdict = lookups[0], min((each for _, each in group), key=lambda x: x.level != "error")
    names = list(dict.fromkeys(lookup.name for lookup in lookups))
    # "Any version" says nothing beside the version that another binary asks for.
    needless = {f"{stem_of(name)}.so.*" for name in names if suffix_of(name) not in ("", "*")}
    names = [name for name in names if name not in needless]
    values = {
        "library": listing(evidence.library_label(name, context) for name in names),
        "name": first.name,
        "is": "is" if len(names) == 1 else "are",
        "it": "it" if len(names) == 1 else "them",
        "how": _HOW[first.kind],
        "binary": listing(evidence.name_of(each.caller or each.requester) for each in lookups),
        "package": f"the package that has {first.name}",
    }
    edit = remedy(verdict, context)
    if verdict.case in ("left-to-machine", "not-in-image"):
        edit.values["package"] = listing(filter(None, (each.lack.package for _, each in group)), 8)
    lines = [
        *evidence.requests(lookups, context),
        *(evidence.places_searched(first, context) if first.failed else ()),
        *list(dict.fromkeys(line for _, each in group for line in each.lack.evidence))[:8],
        *_versioned_instead(first, context),
    ]
    keys = tuple(dict.fromkeys(key for name in names for key in context.catalog.keys_of(name)))
    files = [lookup.requester for lookup in lookups]
    hit = Hit(values | edit.values, first.requester, tuple(lines), verdict.case, keys, files=files)
    hit = hit._replace(shows_later=all(lookup.kind != "needed" for lookup in lookups))
    return hit._replace(adds=edit.adds, fix_case=edit.case, severity=verdict.severity)


def _versioned_instead(lookup: Lookup, context: Context) -> Iterator[str]:
    library = context.catalog.gpu_library(lookup.name)
    if not library or suffix_of(lookup.name) or not lookup.failed:
        return
    names = library.versioned_names(lookup.name.removesuffix(".so"), context.subject.gpu_major)
    present = {package.key for package in context.environment.closure}
    for name in names[:1]:
        provider = wanted_library(name, context).provider
        by_table = not context.environment.is_complete and provider in present
        if by_table or context.environment.copies(name):
            yield f"{name} is provided, but this build asks for the bare name {lookup.name}"
