"""The end of a text report: whether the run passed and, if not, what to do first."""

import re
from collections import Counter
from collections.abc import Sequence

from recipe_lint.model.report import Report, SubjectReport, fails
from recipe_lint.output.common import for_log
from recipe_lint.output.terminal import Painter
from recipe_lint.support.text import listing, plural

# The finding has the whole fix. The verdict repeats only its first instruction.
_ALTERNATIVE_OR_REASON = re.compile(r", (?:or|which|so that) [^`]*(?:`[^`]*`[^`]*)*$")


def verdict_lines(report: Report, paint: Painter) -> list[str]:
    """The last line starts with `Passed`, `Failed` or `Could not check`, as the status is."""
    if report.exit_code == 2:
        return [_one_line(_could_not_check(report), "inconclusive", paint)]
    if report.exit_code == 0:
        return [_one_line(_passed(report.reports), "passed", paint)]
    failing = [each for each in report.reports if each.exit_code(report.fail_on)]
    findings = (finding for each in failing for finding in each.findings)
    fix = next(finding.fix for finding in findings if fails(finding, report.fail_on))
    fix = _ALTERNATIVE_OR_REASON.sub("", fix)
    verdict = f"Failed: {_have(failing)} {_counts(failing)}."
    if len(whole := for_log(f"{verdict} First, {fix}.")) <= paint.width:
        return [paint(whole, "failed")]
    return [*paint.wrap(f"{fix}.", "bold", "First, ", "fix"), _one_line(verdict, "failed", paint)]


def _one_line(text: str, style: str, paint: Painter) -> str:
    text = for_log(text)
    return paint(text if len(text) <= paint.width else f"{text[: paint.width - 3]}...", style)


def _passed(reports: Sequence[SubjectReport]) -> str:
    checked = [each for each in reports if not each.was_skipped]
    if not checked:
        return f"Passed without a check: no rule applies to {_named(reports)}."
    skipped = len(reports) - len(checked)
    counts = _counts(checked)
    return (
        f"Passed: {_have(checked)} no errors"
        + (f", and {counts}" if counts else "")
        + (f"; {plural(skipped, 'target')} skipped." if skipped else ".")
    )


def _could_not_check(report: Report) -> str:
    unchecked = [each for each in report.reports if each.exit_code() == 2]
    failing = [each for each in report.reports if each.exit_code(report.fail_on) == 1]
    if not unchecked:
        return f"Could not check {_named(report.reports)}: no rule could be decided."
    demands = listing((demand.demand for each in unchecked for demand in each.undecided), 2)
    return (
        f"Could not check {_named(unchecked)}"
        + (f" against {demands}" if demands else "")
        + (f"; {_have(failing)} {_counts(failing)}." if failing else "; the reason is above.")
    )


def _named(reports: Sequence[SubjectReport]) -> str:
    """`jaxlib 0.9.2`, or `jaxlib 0.9.2 and 3 more`."""
    first = reports[0]
    name = " ".join(first.packages[0]) if first.packages else first.target.rpartition("/")[2]
    return (name or first.target) + (f" and {len(reports) - 1} more" if reports[1:] else "")


def _have(reports: Sequence[SubjectReport]) -> str:
    return f"{_named(reports)} {'have' if reports[1:] else 'has'}"


def _counts(reports: Sequence[SubjectReport]) -> str:
    kinds = Counter[str](finding.severity for each in reports for finding in each.findings)
    kinds.update(f"{word} finding" for each in reports for word, _ in each.excused)
    order = ("error", "warning", "waived finding", "known finding")
    return listing(plural(kinds[kind], kind) for kind in order if kinds[kind])
