"""The JSON report. Keys may be added; none is removed or changes its meaning."""

import json
from typing import Any

from recipe_lint.report import Finding, Report, SubjectReport

SCHEMA = 1


def render_json(report: Report) -> str:
    document = {"schema": SCHEMA, "reports": [subject_as_json(each) for each in report.reports]}
    return json.dumps(document, indent=2) + "\n"


def subject_as_json(report: SubjectReport) -> dict[str, Any]:
    return {
        "target": report.target,
        "stages": dict(report.stages),
        "findings": [finding_as_json(finding) for finding in report.findings],
        "unchecked": [each._asdict() for each in report.unchecked],
        "packages": [{"name": name, "version": version} for name, version in report.packages],
        "cuda_evidence": list(report.cuda_evidence),
        "outcomes": dict(report.outcomes),
        "details": {stage: detail for stage, detail in report.details.items() if detail},
        "origins": {step: dict(origins) for step, origins in report.origins.items()},
        "error": report.error,
    }


def finding_as_json(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "file": finding.file,
        "evidence": list(finding.evidence),
        "fix": finding.fix,
        "recipe": finding.recipe._asdict() if finding.recipe else None,
    }
