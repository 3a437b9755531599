"""JUnit XML: a suite for each subject, and a case for each rule that applies to it."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from recipe_lint.model.report import NOTHING_CHECKED, Finding, Report, SubjectReport, fails
from recipe_lint.output.common import description, excuse_note, trouble, without_commands
from recipe_lint.support.text import printable


def render_junit(report: Report) -> str:
    root = Element("testsuites", name="recipe-lint")
    root.extend([_suite(each, report) for each in report.reports])
    if report.left_out:
        root.append(_left_out(report))
    _count(root, failures="failure", errors="error")
    indent(root)
    xml = tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{without_commands(xml, "&#35;")}\n'


def _suite(subject: SubjectReport, report: Report) -> Element:
    suite = Element("testsuite", name=printable(subject.target))
    if problem := trouble(subject) or (NOTHING_CHECKED if report.checked_nothing else None):
        _add(_case(suite, "could-check"), "error", problem)
    elif subject.stages["static"] == "skipped":
        _add(_case(suite, "could-check"), "skipped", subject.details.get("static", ""))
    for rule, outcome in subject.outcomes.items():
        if outcome != "not-applicable":
            _judge(_case(suite, rule), rule, subject, report)
    if subject.init_gpu == "simulated":
        SubElement(suite, "system-out").text = printable(f"init: {subject.details['init']}")
    _count(suite, failures="failure", errors="error", skipped="skipped")
    return suite


def _left_out(report: Report) -> Element:
    suite = Element("testsuite", name="left out")
    for name, reason in report.left_out:
        _add(_case(suite, name), "skipped", reason)
    _count(suite, failures="failure", errors="error", skipped="skipped")
    return suite


def _judge(case: Element, rule: str, subject: SubjectReport, report: Report) -> None:
    findings = [finding for finding in subject.findings if finding.rule == rule]
    failing = [finding for finding in findings if fails(finding, report.fail_on)]
    excused = [(word, each) for word, each in subject.excused if each.finding.rule == rule]
    reasons = [reason for name, reason in subject.unchecked if name == rule]
    reasons += (excuse_note(*each) for each in excused)
    if failing:
        failure = _add(case, "failure", "; ".join(finding.message for finding in failing))
        failure.set("type", failing[0].severity)
        failure.text = _in_full(failing)
    elif reasons or (subject.outcomes[rule] == "failed" and not findings):
        _add(case, "skipped", "; ".join(reasons) or "another rule's finding has the same cause")
    if others := [f for f in findings if f not in failing] + [each.finding for _, each in excused]:
        SubElement(case, "system-out").text = _in_full(others)


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))


def _add(case: Element, tag: str, message: str) -> Element:
    # XML 1.0 has no way to hold most control characters.
    return SubElement(case, tag, message=printable(message))


def _in_full(findings: Iterable[Finding]) -> str:
    return "\n\n".join(
        f"{finding.severity}: " + "\n| ".join(map(printable, description(finding)))
        for finding in findings
    )


def _count(element: Element, **tags: str) -> None:
    for attribute, tag in {"tests": "testcase", **tags}.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
