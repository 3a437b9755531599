"""Two targets compared, subject by subject, so that no package hides the loss of another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from recipe_lint.commands.diff.changes import Change, Comparison, compare, pair
from recipe_lint.commands.diff.inventory import Inventory
from recipe_lint.model.report import SubjectReport, by_severity

# Stages' statuses and rules' outcomes, worst first.
_WORST_FIRST = ("failed", "inconclusive", "unchecked", "waived", "passed")
T = TypeVar("T", bound=str)


def compare_subjects(old: Sequence[Inventory], new: Sequence[Inventory]) -> Comparison:
    if len(old) == len(new) == 1:
        return compare(old[0], new[0])
    before, after = ({each.name: each for each in side} for side in (old, new))
    names = pair(before, after)
    parts = [
        *(compare(before[was], after[now]) for was, now in names.kept),
        *(compare(before[name], _absent(before[name])) for name in names.lost),
        *(compare(_absent(after[name]), after[name]) for name in names.gained),
    ]
    changes = [_placed(change, part.new.name) for part in parts for change in part.changes]
    kinds = list(dict.fromkeys(change.kind for change in changes))
    return Comparison(
        _whole(old),
        _whole(new),
        tuple(sorted(changes, key=lambda change: kinds.index(change.kind))),
        by_severity(dict.fromkeys(each for part in parts for each in part.new_findings)),
        by_severity(dict.fromkeys(each for part in parts for each in part.fixed_findings)),
        tuple(dict.fromkeys(reason for part in parts for reason in part.not_compared)),
    )


def _absent(other: Inventory) -> Inventory:
    """What stands for a subject that only the other target has."""
    report = SubjectReport(other.report.target, {})
    return other._replace(report=report, binaries={}, unusable={}, depends={}, constrains={})


def _placed(change: Change, name: str) -> Change:
    return change._replace(detail="; ".join(filter(None, (f"in {name}", change.detail))))


def _whole(side: Sequence[Inventory]) -> Inventory:
    """For the summary: one report and one size for all subjects of a target."""
    reports = [each.report for each in side]
    report = replace(
        reports[0],
        target=side[0].target if side[1:] else reports[0].target,
        stages=_worst(each.stages for each in reports),
        outcomes=_worst(each.outcomes for each in reports),
        packages=tuple(package for each in reports for package in each.packages),
        findings=by_severity(dict.fromkeys(f for each in reports for f in each.findings)),
        waived=tuple(waived for each in reports for waived in each.waived),
        unchecked=tuple(dict.fromkeys(rule for each in reports for rule in each.unchecked)),
        undecided=tuple(dict.fromkeys(demand for each in reports for demand in each.undecided)),
    )
    return side[0]._replace(report=report, size=sum(each.size for each in side))


def _worst(results: Iterable[Mapping[str, T]]) -> dict[str, T]:
    worst: dict[str, T] = {}
    for name, result in (item for each in results for item in each.items()):
        ranked = (*_WORST_FIRST, worst.setdefault(name, result), result)
        worst[name] = min(worst[name], result, key=ranked.index)
    return worst
