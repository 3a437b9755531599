"""`cuda-library-missing` in a store, where each package needs its own run path to each library."""

from collections.abc import Iterator, Sequence

from recipe_lint.checks.absences import Absence
from recipe_lint.checks.base import Context, Results, check
from recipe_lint.checks.evidence import run_paths_of
from recipe_lint.checks.library_missing import (
    Which,
    examined_libraries,
    faults_by_cause,
    library_hit,
)
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.verdicts.wanted import wanted_by

# The cases that a run path would mend.
_MENDABLE = ("default", "unreachable", "several-gpus", "loaded-first")


@check("libraries-on-run-paths", "binaries")
def libraries_on_run_paths(context: Context, which: Which) -> Results:
    yield from examined_libraries(context, which)
    for group, has_no_run_paths in _by_package(faults_by_cause(context, which), context):
        yield _with_edit(group, has_no_run_paths, which.package_set, context)


def _by_package(
    groups: Sequence[list[Absence]], context: Context
) -> Iterator[tuple[list[Absence], bool]]:
    """A package that reaches no GPU library at all has one fault, however many it asks for."""
    owner = context.environment.owner
    found = (x for x in context.graph.lookups() if x.search.winner and x.kind != "exec")
    reaching = {owner(lookup.requester) for lookup in found if context.is_for_gpu(lookup)}
    mendable = [each for group in groups for each in group if each[1].case in _MENDABLE]
    merged: list[Absence] = []
    for package, same in grouped(mendable, lambda each: owner(each[0].requester)).items():
        if package not in reaching and len({lookup.name for lookup, _ in same}) > 1:
            merged += same
            yield same, True
    for group in groups:
        rest = grouped((x for x in group if x not in merged), lambda x: owner(x[0].requester))
        yield from ((same, False) for same in rest.values())


def _with_edit(
    group: list[Absence], has_no_run_paths: bool, package_set: str, context: Context
) -> Hit:
    """A linked library is an input of the build. An opened one has to be put on the run path."""
    hit, first = library_hit(group, context), group[0][0]
    owner = context.environment.owner(first.requester)
    providers = [wanted_by(lookup, context).provider for lookup, _ in group]
    if hit.case not in _MENDABLE or not all(providers):
        return hit
    names = [f"{package_set}{name}" for name in dict.fromkeys(providers)]
    values = {
        **hit.values,
        "owner": owner.name if owner else "its package",
        "packages": listing(names, len(names)),
        "folders": listing((f'"${{lib.getLib {name}}}/lib"' for name in names), len(names)),
    }
    if has_no_run_paths:
        about = (*hit.about, run_paths_of(owner))
        return hit._replace(values=values, case="no-run-paths", fix_case=None, about=about)
    return hit._replace(values=values, fix_case="linked" if first.kind == "needed" else "opened")
