"""Findings that the configuration excuses, and waivers that no longer excuse anything."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from recipe_lint.checks.engine.configuration import Waiver, covers
from recipe_lint.checks.engine.findings import fill, fix_for
from recipe_lint.checks.engine.selection import BoundRule
from recipe_lint.checks.waivers import STALE_CHECK
from recipe_lint.model.report import Finding, Outcome, SubjectReport, Waived, by_severity
from recipe_lint.model.rule import Case, Rule
from recipe_lint.support.text import matches

_DECIDED = ("passed", "failed", "waived")


class Waivers(NamedTuple):
    # By their place in the configuration's list.
    listed: Mapping[int, Waiver]
    today: date

    def has_expired(self, waiver: Waiver) -> bool:
        return waiver.expires is not None and waiver.expires < self.today

    def for_packages(self, names: Sequence[str]) -> "Waivers":
        """Those that hold today for a subject."""
        current = {place: w for place, w in self.listed.items() if not self.has_expired(w)}
        return Waivers({i: w for i, w in current.items() if covers(w.package, names)}, self.today)

    def split(self, findings: Iterable[Finding]) -> tuple[list[Finding], list[Waived]]:
        standing, waived = [], []
        for finding in findings:
            waiver = next((w for w in self.listed.values() if _excuses(w, finding)), None)
            if waiver:
                waived.append(Waived(finding, waiver.reason, waiver.expires))
            else:
                standing.append(finding)
        return standing, waived

    def used_by(self, findings: Sequence[Finding]) -> frozenset[int]:
        listed = self.listed.items()
        return frozenset(i for i, waiver in listed if any(_excuses(waiver, f) for f in findings))


NO_WAIVERS = Waivers({}, date.min)


def _excuses(waiver: Waiver, finding: Finding) -> bool:
    is_in_file = not waiver.file or (
        finding.file is not None and matches(finding.file, waiver.file)
    )
    is_about = not waiver.about or any(matches(name, waiver.about) for name in finding.about)
    return finding.rule == waiver.rule.text and is_in_file and is_about


def with_stale_waivers(
    reports: Sequence[SubjectReport], waivers: Waivers, rules: Iterable[BoundRule]
) -> list[SubjectReport]:
    """Each stale waiver is reported once, with the first subject that it concerns."""
    result = list(reports)
    if not waivers.listed:
        return result
    stale = list(_stale(reports, waivers))
    for rule in (bound.rule for bound in rules if bound.rule.check == STALE_CHECK):
        for index, report in enumerate(result):
            if report.outcomes:
                found = [_finding(rule, waiver, case) for at, waiver, case in stale if at == index]
                result[index] = _with_findings(report, rule, found)
    return result


def _stale(reports: Sequence[SubjectReport], waivers: Waivers) -> Iterator[tuple[int, Waiver, str]]:
    """(the report's index, the waiver, the rule's case)."""
    checked = [index for index, report in enumerate(reports) if report.outcomes]
    used = {place for report in reports for place in report.used_waivers}
    for place, waiver in waivers.listed.items() if checked else ():
        own = [i for i in checked if covers(waiver.package, dict(reports[i].packages))]
        ran = [i for i in own if reports[i].outcomes.get(waiver.rule.text) in _DECIDED]
        is_open = any(waiver.rule.text in dict(reports[i].unchecked) for i in own)
        if waivers.has_expired(waiver):
            yield (own or checked)[0], waiver, "expired"
        elif ran and not is_open and place not in used:
            yield ran[0], waiver, "default"


def _finding(rule: Rule, waiver: Waiver, case_name: str) -> Finding:
    case, node = rule.cases.get(case_name, Case()), waiver.node
    values = {"rule": waiver.rule.text, "expires": waiver.expires}
    return Finding(
        rule=rule.id,
        severity=case.severity or rule.severity,
        message=fill(case.message or rule.message, values),
        file=node.file,
        line=node.line,
        evidence=(f"its reason was: {waiver.reason}",),
        fix=fill(fix_for(case.fix or rule.fix, "any"), values),
    )


def _with_findings(report: SubjectReport, rule: Rule, found: Sequence[Finding]) -> SubjectReport:
    outcome: Outcome = "failed" if found else "passed"
    stages = dict(report.stages)
    if any(finding.severity == "error" for finding in found):
        stages["static"] = "failed"
    findings = by_severity([*report.findings, *found])
    outcomes = {**report.outcomes, rule.id: outcome}
    return replace(report, stages=stages, findings=findings, outcomes=outcomes)
