"""Libraries and tools that are asked for and not found."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recipe_lint.binaries.python_loads import PythonLoad
from recipe_lint.binaries.python_values import UNKNOWN
from recipe_lint.checks import evidence, run_paths
from recipe_lint.checks.absences import (
    Absence,
    ignored_exports,
    judge_absence,
    remedy,
    wanted_library,
)
from recipe_lint.checks.base import (
    CannotTell,
    Context,
    DoesNotApply,
    Examined,
    NoParameters,
    Results,
    check,
)
from recipe_lint.checks.releases import about, newer_framework, newer_platform
from recipe_lint.linking.graph import Edge
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.programs import COMPILER_RUNTIME
from recipe_lint.model.facts import stem_of, suffix_of
from recipe_lint.model.package import canonical
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing, matches

_HOW = {"needed": "linked", "dlopen": "opened at run time"}
_TOLD_TOGETHER = ("left-to-machine", "not-promised", "accessory")
_ONLY_NAMED = "{names}: not found, but only named by a binary that may never open it"


class Which(NamedTuple):
    # The default GPU platform's libraries, or all the others.
    cuda: bool
    # What stands before a provider's name in a fix, where packages come in sets.
    package_set: str = ""


@check("libraries-resolve", Which, "binaries")
def libraries_resolve(context: Context, which: Which) -> Results:
    edges = [
        edge
        for edge in context.graph.edges
        if edge.lookup.kind != "exec"
        and (edge.need != "optional" or _is_missed(edge, context))
        and _is_of_default_platform(edge.lookup.name, context) == which.cuda
    ]
    yield Examined(len({edge.lookup.name for edge in edges}), "library")
    groups: dict[tuple[str, str], list[tuple[Lookup, Absence]]] = {}
    unknown: dict[str, list[str]] = {}
    for edge in edges:
        name = edge.lookup.name
        verdict = verdict_on(edge, context)
        if isinstance(verdict, CannotTell):
            unknown.setdefault(verdict.reason, []).append(name)
        elif verdict:
            # A library that cannot be reached is each requester's own fault, not its provider's.
            is_own_fault = verdict.case == "unreachable" and which.cuda
            cause = name if is_own_fault else verdict.package or name
            cause = "" if verdict.case in _TOLD_TOGETHER else cause
            groups.setdefault((verdict.case, cause), []).append((edge.lookup, verdict))
    # A pack has said what its framework needs, so there the report only lists them.
    if context.graph.unfound_names and not which.cuda and not context.subject.framework:
        unknown[_ONLY_NAMED] = context.graph.unfound_names
    for reason, names in unknown.items():
        yield CannotTell(reason.replace("{names}", listing(sorted(names), 8)))
    if not which.cuda and context.imports.is_followed:
        yield from (_of_unfound(load, context) for load in context.imports.code.unfound())
    in_order = [groups[key] for key in sorted(groups)]
    if not (which.cuda and context.source.is_hermetic):
        yield from (_hit(group, context) for group in in_order)
        return
    for group in run_paths.by_package_at_fault(in_order, context):
        lookups = [lookup for lookup, _ in group]
        yield run_paths.with_edit(_hit(group, context), lookups, which.package_set, context)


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


def _is_of_default_platform(name: str, context: Context) -> bool:
    library = context.catalog.gpu_library(name)
    return library is not None and not library.platform


def _is_missed(edge: Edge, context: Context) -> bool:
    """By a binary that is in use, or by an optional library whose package has lost the file."""
    lookup = edge.lookup
    if lookup.outcome != "missing" or not (need := context.graph.needs.get(lookup.requester)):
        return False
    return need == "required" or (
        context.source.has_dependencies
        and context.environment.owner(lookup.requester)
        in map(context.environment.owner, context.environment.listed_as(lookup.name))
        and not context.environment.copies(lookup.name)
    )


def _judge_optional(edge: Edge, context: Context) -> Absence | CannotTell | None:
    """It may be left out. But whoever brings it means it to be found."""
    verdict = judge_absence(edge.lookup, context, is_needed=False)
    if edge.hint == "recommended":
        return verdict._replace(case="recommended") if isinstance(verdict, Absence) else verdict
    if not isinstance(verdict, Absence) or not context.source.has_dependencies:
        return None
    # Another binary of the process reaches it, and from then on its name finds it.
    if any(x.name == edge.lookup.name and not x.failed for x in context.graph.lookups()):
        is_at_risk = _has_no_other_way(edge.lookup, context)
        is_at_risk &= run_paths.is_by_gpu_library(edge.lookup, context)
        return verdict._replace(case="loaded-first") if is_at_risk else None
    needs = {n.name for p in context.environment.closure for n in p.depends if not n.extra}
    is_brought = verdict.case in ("unreachable", "removed") or verdict.package in needs
    is_brought |= _has_no_other_way(edge.lookup, context)
    return verdict if is_brought and context.is_for_gpu(edge.lookup) else None


def _has_no_other_way(lookup: Lookup, context: Context) -> bool:
    """Elsewhere a user can add an optional library. Here only a run path would lead to it."""
    library = context.catalog.gpu_library(lookup.name)
    return library is not None and context.subject.ecosystem in library.needed_in


def _judge_name(lookup: Lookup, context: Context) -> Absence | CannotTell | None:
    """A name alone proves little. That the recipe built against the library proves more."""
    subject, verdict = context.subject, judge_absence(lookup, context)
    library, recipe = context.catalog.gpu_library(lookup.name), subject.packages[0].recipe
    # A pack has said what its framework needs, and this is not among it.
    if not library or (subject.framework and library.need != "required"):
        return None
    # The vendor's libraries name each other, to work together where both are in use.
    if matches(subject.packages[0].key, context.catalog.vendor_packages):
        return None
    if not isinstance(verdict, Absence):
        return verdict
    copies = context.environment.copies(lookup.name)
    if verdict.case == "unreachable" and subject.package(canonical(verdict.package or "")):
        return None  # It brings its own copy, and so opens that by its path.
    if verdict.case == "unreachable" and any("-packages/" in copy for copy in copies):
        return CannotTell("no run path leads to {names}; Python code may give the path")
    if recipe and verdict.package in ignored_exports(recipe, context):
        return None
    # Only a package in `host` itself exports anything, and so shows what was meant.
    known = map(context.catalog.known_packages.get, (n.name for n in recipe.host) if recipe else ())
    exported = {each.exports for each in known if each and each.exports}
    was_built_against = verdict.package in exported and verdict.case == "default"
    if was_built_against and library.need == "required":
        return verdict
    return verdict if verdict.case == "left-to-machine" else verdict._replace(case="only-named")


def verdict_on(edge: Edge, context: Context) -> Absence | CannotTell | None:
    lookup = edge.lookup
    if edge.need == "optional" and not _is_missed(edge, context):
        return None
    if edge.hint == "named" and not (
        context.subject.framework and _has_no_other_way(lookup, context)
    ):
        return _judge_name(lookup, context)
    if edge.need == "optional":
        return _judge_optional(edge, context)
    if lookup.outcome == "missing":
        verdict = judge_absence(lookup, context)
        if isinstance(verdict, Absence) and edge.need == "several-gpus":
            return verdict._replace(case="several-gpus")
        if isinstance(verdict, Absence) and run_paths.is_loaded_first(lookup, context):
            return verdict._replace(case="loaded-first")
        if isinstance(verdict, Absence) and context.accessories.include(lookup.requester):
            return verdict._replace(case="accessory")
        return verdict
    if edge.suffix_unknown and suffix_of(lookup.name):
        bare = lookup.name.partition(".so")[0] + ".so"
        return Absence("suffix-unknown", wanted_library(bare, context).provider)
    group = context.environment.system_library(lookup.name) if lookup.outcome == "system" else None
    if group and not group.promised and lookup.requester in context.subject.binaries:
        return Absence("not-promised", lookup.name)
    winner = lookup.search.winner
    if not winner and lookup.path in context.graph.assumed:
        return CannotTell("no run path leads to {names}; Python code may load it first")
    relies_on_program = lookup.outcome == "found" and winner and winner.via.kind == "assumed"
    if relies_on_program and lookup.name not in COMPILER_RUNTIME:
        return Absence("inherited-run-path", "a dependency")
    return None


def _hit(group: list[tuple[Lookup, Absence]], context: Context) -> Hit:
    lookups = evidence.in_order((lookup for lookup, _ in group), context)
    first, absence = lookups[0], group[0][1]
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
    edit = remedy(absence, context)
    if absence.case == "left-to-machine":
        edit.values["package"] = listing(filter(None, (each.package for _, each in group)), 8)
    lines = [
        *evidence.requests(lookups, context),
        *(evidence.places_searched(first, context) if first.failed else ()),
        *list(dict.fromkeys(line for _, each in group for line in each.evidence))[:8],
        *_versioned_instead(first, context),
    ]
    keys = tuple(dict.fromkeys(key for name in names for key in context.catalog.keys_of(name)))
    files = [lookup.requester for lookup in lookups]
    hit = Hit(values | edit.values, first.requester, tuple(lines), absence.case, keys, files=files)
    return hit._replace(adds=edit.adds, fix_case=edit.case)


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


@check("tools-resolve", NoParameters, "binaries")
def tools_resolve(context: Context, _: NoParameters) -> Results:
    framework = context.subject.framework
    lookups = [edge.lookup for edge in context.graph.edges if edge.lookup.kind == "exec"]
    if not framework or not lookups:
        yield DoesNotApply()
        return
    yield Examined(len({lookup.name for lookup in lookups}), "tool")
    groups: dict[tuple[str, str | None], list[tuple[Lookup, Absence]]] = {}
    unknown: dict[str, list[str]] = {}
    doubt = newer_platform(context) or newer_framework(context)
    for tool in context.subject.tools:
        for lookup in (each for each in lookups if each.name == tool.name and each.failed):
            verdict = judge_absence(lookup, context)
            if doubt and isinstance(verdict, Absence) and not _is_broken(lookup, verdict):
                verdict = about("{names}: not where earlier releases look", doubt)
            if isinstance(verdict, CannotTell):
                unknown.setdefault(verdict.reason, []).append(tool.name)
            elif verdict:
                groups.setdefault((verdict.case, verdict.package), []).append((lookup, verdict))
    for reason, names in unknown.items():
        yield CannotTell(reason.replace("{names}", listing(names)))
    for (case, package), group in groups.items():
        yield _tool_hit(group, case, package, context)


def _is_broken(lookup: Lookup, absence: Absence) -> bool:
    """A tool that is lost or unusable, which is a fault wherever a release looks for it."""
    reasons = {why for _, why in lookup.search.attempts}
    return absence.case == "removed" or not reasons.isdisjoint(("empty", "not executable"))


def _tool_hit(
    group: Iterable[tuple[Lookup, Absence]], case: str, package: str | None, context: Context
) -> Hit:
    lookups = [lookup for lookup, _ in group]
    names = tuple(dict.fromkeys(lookup.name for lookup in lookups))
    lines = [
        *evidence.requests(lookups, context),
        *(line for lookup in lookups for line in evidence.places_searched(lookup, context)),
        *(line for _, absence in group for line in absence.evidence),
    ]
    values = {
        "tool": listing(names),
        "it": "it" if len(names) == 1 else "them",
        "binary": evidence.name_of(lookups[0].requester),
        "package": package or f"the {context.subject.gpu.name} compiler",
        **({"provider": package} if package else {}),
    }
    adds = remedy(Absence(case, package), context).adds
    return Hit(values, lookups[0].requester, tuple(dict.fromkeys(lines)), case, names, adds=adds)
