"""The JSON report. Keys may be added; none is removed or changes its meaning."""

from typing import Any

from recipe_lint.checks.base import EVERYTHING
from recipe_lint.model.report import Finding, Report, SubjectReport, Waived
from recipe_lint.output.common import as_json

SCHEMA = 1


def render_json(report: Report) -> str:
    reports = [subject_as_json(each) for each in report.reports]
    document = {"schema": SCHEMA, "configuration": report.configuration, "reports": reports}
    return as_json(document | {"left_out": [each._asdict() for each in report.left_out]})


def subject_as_json(report: SubjectReport) -> dict[str, Any]:
    gpu = report.gpu
    return {
        "target": report.target,
        "stages": dict(report.stages),
        "init_gpu": report.init_gpu,
        "findings": [finding_as_json(finding) for finding in report.findings],
        "waived": [_waived_as_json(each) for each in report.waived],
        "known": [finding_as_json(each.finding) for each in report.known],
        "gone": [finding_as_json(finding) for finding in report.gone],
        "unchecked": [each._asdict() for each in report.unchecked],
        "packages": [{"name": name, "version": version} for name, version in report.packages],
        "cuda_evidence": list(report.cuda_evidence),
        "outcomes": dict(report.outcomes),
        "details": {stage: detail for stage, detail in report.details.items() if detail},
        "origins": {step: dict(origins) for step, origins in report.origins.items()},
        "error": report.error,
        "recipe_file": report.recipe_file,
        "variant": report.variant,
        "examined": dict(report.examined),
        "remarks": [each._asdict() for each in report.remarks],
        "undecided": [each._asdict() for each in report.undecided],
        "left_out": [each._asdict() for each in report.left_out],
        "gpu": gpu and gpu._asdict() | {"needs": [each._asdict() for each in gpu.needs]},
    }


def _waived_as_json(waived: Waived) -> dict[str, Any]:
    expires = waived.expires.isoformat() if waived.expires else None
    return finding_as_json(waived.finding) | {"reason": waived.reason, "expires": expires}


def finding_as_json(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "case": finding.case,
        "severity": finding.severity,
        "message": finding.message,
        "file": finding.file,
        "files": list(finding.files),
        "line": finding.line,
        "about": [name for name in finding.about if name != EVERYTHING],
        "evidence": list(finding.evidence),
        "fix": finding.fix,
        "adds": list(finding.adds),
        "recipe": finding.recipe._asdict() if finding.recipe else None,
    }
