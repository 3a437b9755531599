"""What the rules made of a library or tool that was not found."""

from collections.abc import Sequence
from typing import NamedTuple

from recipe_lint.checks.absences import judge_absence
from recipe_lint.checks.base import CannotTell, Context
from recipe_lint.linking.graph import Edge
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Finding
from recipe_lint.output.graph.picture import State

_ABSENCE_CHECKS = ("libraries-resolve", "tools-resolve")


class Verdict(NamedTuple):
    state: State
    note: str
    findings: tuple[int, ...] = ()


def verdict_on(edge: Edge, context: Context, findings: Sequence[Finding]) -> Verdict:
    """Only a finding makes it a fault, so the picture never says more than the report."""
    lookup = edge.lookup
    absence = None if edge.need == "optional" else judge_absence(lookup, context)
    if absence is None:
        return Verdict("optional", "not there, and not required")
    if isinstance(absence, CannotTell):
        return Verdict("unchecked", absence.reason.replace("{names}", lookup.name))
    numbers = _findings_about(lookup, context, findings)
    if not numbers:
        return Verdict("unchecked", "not found, and the rule for that is switched off or waived")
    worst = findings[numbers[0]]
    return Verdict("missing" if worst.severity == "error" else "doubtful", worst.fix, numbers)


def _findings_about(
    lookup: Lookup, context: Context, findings: Sequence[Finding]
) -> tuple[int, ...]:
    """Those that report it as missing, or else the cause that took their place."""
    rules = context.catalog.rules
    reporters = {name for name, rule in rules.items() if rule.check in _ABSENCE_CHECKS}
    keys = {lookup.name, *context.catalog.keys_of(lookup.name)}
    direct = tuple(
        number
        for number, finding in enumerate(findings)
        if finding.rule in reporters and {lookup.name, stem_of(lookup.name)} & set(finding.about)
    )
    return direct or tuple(
        number
        for number, finding in enumerate(findings)
        if reporters & set(rules[finding.rule].explains) and keys & set(finding.about)
    )
