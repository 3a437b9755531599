"""When two findings, or two file names, of different builds are the same."""

import re
from collections.abc import Iterable

from recipe_lint.checks.base import EVERYTHING
from recipe_lint.model.report import Finding, SubjectReport
from recipe_lint.model.rule import SEVERITIES

_INCIDENTAL = (
    # A Nix store, wherever it is, and the hash of a path in it.
    (r"^/(.*/)?[0-9a-z]{32}-", ""),
    (r"\.(cpython-\d+[\w-]*|pypy\d+[\w-]*|graalpy[\w-]*|abi3t?)(?=\.so)", ""),
    (r"(python|pypy)\d+(\.\d+)?[dmt]*", r"\1"),
    (r"(?<![a-z])(cp|py)3\d+t?(?![a-z])", r"\1"),
    # auditwheel's mark on a library that it copied into a wheel.
    (r"(-[0-9a-f]{8})+(?=\.)", ""),
    (r"(?<=\.so)(\.\d\w*)+", ""),
    (r"(?<![a-z])(cu|cuda)\d{2,3}(?!\d)", r"\1"),
    (r"[-_.]?v?\d+(\.\d+)+((a|b|rc|\.dev|\.post)\d+)?", ""),
    # libLLVM-18.so and lib/clang/18/, but not sm_90 or avx512.
    (r"(?<!sm)-\d+(?=\.so|/)|(?<=/)\d+(?=/)", ""),
)


def timeless(name: str) -> str:
    """Without the versions, Python tags and hashes that change from build to build."""
    for pattern, replacement in _INCIDENTAL:
        name = re.sub(pattern, replacement, name)
    return name


def _causes(finding: Finding) -> set[tuple[str, str]]:
    named = [name for name in finding.about if name != EVERYTHING]
    return {(finding.rule, timeless(name)) for name in named or [finding.message]}


def is_among(finding: Finding, others: Iterable[Finding]) -> bool:
    """Whether the others have each of its causes, and no less severely."""
    enough = SEVERITIES[: SEVERITIES.index(finding.severity) + 1]
    known = {cause for each in others if each.severity in enough for cause in _causes(each)}
    return _causes(finding) <= known


def is_mended(finding: Finding, report: SubjectReport) -> bool:
    """Not if the report's rule could not decide, or another rule's finding hides it there."""
    if any(each.rule == finding.rule for each in report.unchecked):
        return False
    everything = (*report.findings, *(each.finding for each in report.known))
    if same_rule := [each for each in everything if each.rule == finding.rule]:
        return not any(_causes(each) & _causes(finding) for each in same_rule)
    return report.outcomes.get(finding.rule) == "passed"
