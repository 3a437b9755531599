"""SARIF 2.1.0, for code scanning."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from recipe_lint.model.report import NOTHING_CHECKED, Finding, Report, SubjectReport
from recipe_lint.model.rule import Rule
from recipe_lint.output import common
from recipe_lint.output.common import RepositoryLine, excuse_note
from recipe_lint.output.overview import gone_lines, left_out_lines
from recipe_lint.support.about import VERSION
from recipe_lint.support.text import printable

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

Json = dict[str, Any]


def render_sarif(report: Report, recipe_dir: str) -> str:
    rules = [_rule(rule) for rule in report.rules.values()]
    invocation = {
        "executionSuccessful": report.exit_code != 2,
        "exitCode": report.exit_code,
        "toolExecutionNotifications": list(_notifications(report)),
    }
    run = {
        "tool": {"driver": {"name": "recipe-lint", "version": VERSION, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(f, each, recipe_dir) for each in report.reports for f in each.findings],
    }
    return common.as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.explanation or rule.summary},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(finding: Finding, report: SubjectReport, recipe_dir: str) -> Json:
    # Code scanning drops a result that has no file and line.
    place = common.place_in_repository(finding, recipe_dir) or RepositoryLine(report.target, 1)
    physical = {"artifactLocation": {"uri": _uri(place.file)}, "region": {"startLine": place.line}}
    location: Json = {"physicalLocation": physical}
    if finding.file and not finding.line:
        location["logicalLocations"] = [{"name": printable(finding.file), "kind": "module"}]
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(*common.description(finding), f"package: {report.target}"),
        "locations": [location],
        "partialFingerprints": {"recipeLint/v1": _fingerprint(finding, report)},
    }


def _notifications(report: Report) -> Iterator[Json]:
    if report.checked_nothing:
        yield {"level": "error", "message": _message(NOTHING_CHECKED)}
    for line in left_out_lines(report.left_out, len(report.left_out)):
        yield {"level": "warning", "message": _message(line)}
    for each in report.reports:
        if problem := common.trouble(each):
            yield {"level": "error", "message": _message(f"{each.target}: {problem}")}
        # Not as suppressed results: GitHub's code scanning would make alerts of them.
        for word, waived in each.excused:
            message = _message(
                f"{each.target}: {waived.finding.message}", excuse_note(word, waived)
            )
            yield {
                "level": "note",
                "message": message,
                "associatedRule": {"id": waived.finding.rule},
            }
        if each.init_gpu == "simulated":
            yield {
                "level": "note",
                "message": _message(f"{each.target}: init: {each.details['init']}"),
            }
        for line in (*gone_lines(each), *left_out_lines(each.left_out)):
            yield {"level": "note", "message": _message(f"{each.target}: {line}")}
        for rule, reason in each.unchecked:
            message = _message(f"{each.target}: {rule} was not checked: {reason}")
            yield {"level": "note", "message": message, "associatedRule": {"id": rule}}


def _message(*lines: str) -> Json:
    # In a message, `[text](place)` is a link and `{0}` a placeholder.
    text = "\n".join(re.sub(r"[\\\[\]]", r"\\\g<0>", printable(line)) for line in lines)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _uri(path: str) -> str:
    if os.path.isabs(path):
        if not Path(path).is_relative_to(os.getcwd()):
            return Path(path).as_uri()
        path = os.path.relpath(path)
    return quote(os.fsencode(os.path.normpath(path)))


def _fingerprint(finding: Finding, report: SubjectReport) -> str:
    """The same for the same fault in the next version of a package."""
    cause = sorted(finding.about) or re.sub(r"\d+", "", f"{finding.file} {finding.message}")
    identity = ascii((finding.rule, [name for name, _ in report.packages], cause))
    return hashlib.sha256(identity.encode()).hexdigest()[:32]
