"""Waivers and expectations that did nothing. Only a whole run can tell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.checks.configuration import EXPECTATIONS_CHECK, WAIVERS_CHECK
from recipe_lint.checks.engine.configuration import Expectation, blank_keys, covers
from recipe_lint.checks.engine.findings import fill, fix_for
from recipe_lint.checks.engine.setup import Setup
from recipe_lint.checks.engine.waivers import FILTERS, Waivers
from recipe_lint.model.report import DECIDED, Finding, SubjectReport, by_severity
from recipe_lint.model.rule import Case, Rule
from recipe_lint.support.text import listing, plural
from recipe_lint.support.yaml_nodes import Node

# The reports of the subjects that were checked, by their place in the run.
_Reports = dict[int, SubjectReport]


class _Idle(NamedTuple):
    # The place of the report that gets the finding.
    report: int
    node: Node
    case: str
    values: dict[str, object]
    evidence: str


def with_idle_entries(reports: Sequence[SubjectReport], setup: Setup) -> list[SubjectReport]:
    """Each is reported once, with the first subject that it concerns."""
    checked = {index: report for index, report in enumerate(reports) if report.outcomes}
    if not checked:
        return list(reports)
    entries = {
        WAIVERS_CHECK: (len(setup.waivers.listed), "waiver"),
        EXPECTATIONS_CHECK: (len(setup.expectations), "expectation"),
    }
    idle = {
        WAIVERS_CHECK: list(_waivers(checked, setup.waivers)),
        EXPECTATIONS_CHECK: list(_expectations(checked, setup.expectations)),
    }
    for rule, level in ((b.rule, b.severity) for b in setup.rules if b.rule.check in idle):
        count, noun = entries[rule.check]
        for index, report in checked.items() if count else ():
            found = [_finding(rule, each) for each in idle[rule.check] if each.report == index]
            found = [replace(each, severity=level or each.severity) for each in found]
            checked[index] = _with_findings(report, rule, found, plural(count, noun))
    return [checked.get(index, report) for index, report in enumerate(reports)]


def _waivers(reports: _Reports, waivers: Waivers) -> Iterator[_Idle]:
    used = {place for report in reports.values() for place in report.used_waivers}
    for place, waiver in waivers.listed.items():
        rule, blank = waiver.rule.text, blank_keys(waiver, *FILTERS)
        own = [index for index, each in reports.items() if covers(waiver, dict(each.packages))]
        values: dict[str, object] = {"rule": rule, "expires": waiver.expires, "key": listing(blank)}
        reason = f"its reason was: {waiver.reason}"
        if blank or waivers.has_expired(waiver):
            case = "blank" if blank else "expired"
            yield _Idle(min(own or reports), waiver.node, case, values, reason)
        elif place not in used:
            case = _why_unused(rule, [reports[index] for index in own])
            ran = [index for index in own if reports[index].outcomes.get(rule) in DECIDED]
            yield _Idle(min(ran or own or reports), waiver.node, case, values, reason)


def _why_unused(rule: str, reports: Sequence[SubjectReport]) -> str:
    """Only the case "default" says that it is wrong. Otherwise another run may need it."""
    outcomes = {report.outcomes.get(rule) for report in reports}
    is_open = any(rule in dict(report.unchecked) for report in reports)
    if "failed" in outcomes or (outcomes.intersection(DECIDED) and not is_open):
        return "default"
    return "undecided" if reports else "other-package"


def _expectations(reports: _Reports, expectations: Sequence[Expectation]) -> Iterator[_Idle]:
    names = [name for report in reports.values() for name, _ in report.packages]
    for each in expectations:
        written = {key.replace("-", "_") for key in each.node.value or {}} - {"package"}
        blank = blank_keys(each, "package")
        blank += [key.replace("_", "-") for key in sorted(written) if not getattr(each, key)]
        values: dict[str, object] = {"package": listing(each.package), "key": listing(blank)}
        case = "blank" if blank else "empty" if not written else "default"
        if case != "default" or not covers(each, names):
            yield _Idle(min(reports), each.node, case, values, f"checked: {listing(names, 12)}")


def _finding(rule: Rule, idle: _Idle) -> Finding:
    case = rule.cases.get(idle.case, Case())
    return Finding(
        rule=rule.id,
        severity=case.severity or rule.severity,
        message=fill(case.message or rule.message, idle.values),
        file=idle.node.file,
        line=idle.node.line,
        case=idle.case,
        evidence=(idle.evidence,),
        fix=fill(fix_for(case.fix or rule.fix, "any"), idle.values),
    )


def _with_findings(
    report: SubjectReport, rule: Rule, found: Sequence[Finding], examined: str
) -> SubjectReport:
    has_error = any(finding.severity == "error" for finding in found)
    return replace(
        report,
        stages={**report.stages, "static": "failed"} if has_error else report.stages,
        findings=by_severity([*report.findings, *found]),
        outcomes={**report.outcomes, rule.id: "failed" if found else "passed"},
        examined={**report.examined, rule.id: examined},
    )
