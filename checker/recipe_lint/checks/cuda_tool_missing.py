"""`cuda-tool-missing`: the verdicts on compilers and their files, as findings."""

from recipe_lint.checks import evidence
from recipe_lint.checks.absences import Absence, doubts, remedy
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing


@check("tools-resolve", "binaries")
def tools_resolve(context: Context) -> Results:
    names = {lookup.name for lookup in context.graph.lookups() if lookup.kind == "exec"}
    yield Examined(len(names), "tool") if names else DoesNotApply()
    absences = [each for each in context.verdicts.requests.values() if each[0].kind == "exec"]
    yield from doubts((lookup.name, verdict) for lookup, verdict in absences)
    faults = (each for each in absences if each[1].severity)
    for group in grouped(faults, lambda each: (each[1].case, each[1].lack.package)).values():
        yield _hit(group, context)


def _hit(group: list[Absence], context: Context) -> Hit:
    lookups, verdict = [lookup for lookup, _ in group], group[0][1]
    names, package = tuple(dict.fromkeys(lookup.name for lookup in lookups)), verdict.lack.package
    lines = [
        *evidence.requests(lookups, context),
        *(line for lookup in lookups for line in evidence.places_searched(lookup, context)),
        *(line for _, each in group for line in each.lack.evidence),
    ]
    values = {
        "tool": listing(names),
        "it": "it" if len(names) == 1 else "them",
        "binary": evidence.name_of(lookups[0].requester),
        "package": package or f"the {context.subject.gpu.name} compiler",
        "name": names[0],
    }
    edit = remedy(verdict, context)
    values = edit.values | values
    hit = Hit(values, lookups[0].requester, tuple(dict.fromkeys(lines)), verdict.case, names)
    if fix := next((x.fix for x in context.subject.tools if x.name == names[0]), None):
        hit = hit._replace(values=values | {"remedy": fix}, case="not-packaged")
    elif "present" in values:
        hit = hit._replace(fix_case=edit.case)
    return hit._replace(adds=edit.adds, severity=verdict.severity)
