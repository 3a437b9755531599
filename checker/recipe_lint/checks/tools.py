"""Tools that a backend compiles with, and does not find."""

from collections.abc import Iterable

from recipe_lint.checks import evidence
from recipe_lint.checks.absences import Absence, judge_absence
from recipe_lint.checks.base import CannotTell, Context, DoesNotApply, NoParameters, Results, check
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing


@check("tools-resolve", NoParameters, "binaries")
def tools_resolve(context: Context, _: NoParameters) -> Results:
    framework = context.subject.framework
    lookups = [edge.lookup for edge in context.graph.edges if edge.lookup.kind == "exec"]
    if not framework or not lookups:
        yield DoesNotApply()
        return
    groups: dict[tuple[str, str | None], list[tuple[Lookup, Absence]]] = {}
    for tool in framework.tools:
        for lookup in (each for each in lookups if each.name == tool.name and each.failed):
            verdict = judge_absence(lookup, context)
            if isinstance(verdict, CannotTell):
                yield CannotTell(verdict.reason.replace("{names}", tool.name))
            elif verdict:
                groups.setdefault((verdict.case, verdict.package), []).append((lookup, verdict))
    for (case, package), group in groups.items():
        yield _tool_hit(group, case, package, context)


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
    }
    return Hit(values, lookups[0].requester, tuple(dict.fromkeys(lines)), case, names)
