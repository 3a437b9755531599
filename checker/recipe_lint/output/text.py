"""The report for a terminal or a log, in the manner of a compiler."""

from collections import Counter
from collections.abc import Iterator

from recipe_lint.model.report import Finding, Report, SubjectReport, Waived
from recipe_lint.output import overview
from recipe_lint.output.common import for_log
from recipe_lint.support.text import listing, plural

_MOST_EVIDENCE = 12
_WIDTH = 100
_COLOURS = {
    "error": "1;31",
    "failed": "1;31",
    "warning": "1;33",
    "inconclusive": "1;33",
    "note": "1;36",
    "passed": "32",
    "fix": "1;32",
    "bold": "1",
    "dim": "2",
}


class Painter:
    """Escapes text, and colours it if asked to."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, text: str, style: str = "") -> str:
        code = _COLOURS.get(style) if self._colour else None
        return f"\x1b[{code}m{for_log(text)}\x1b[0m" if code else for_log(text)


def render_text(report: Report, colour: bool = False) -> str:
    """Targets that could not be checked are on standard error, and only counted here."""
    paint = Painter(colour)
    blocks = ["\n".join(_subject(each, paint)) for each in report.reports if not each.error]
    ending = [_total(report)] if len(report.reports) > 1 else []
    ending += run_lines(report, paint)
    if ending and len(report.reports) == len(blocks) == 1:
        blocks[0] += "".join(f"\n{line}" for line in ending)
    elif ending:
        blocks.append("\n".join(ending))
    return "".join(f"{block}\n\n" for block in blocks).removesuffix("\n")


def run_lines(report: Report, paint: Painter) -> Iterator[str]:
    """What concerns the run as a whole."""
    yield from map(paint, overview.left_out_lines(report.left_out, len(report.left_out)))
    if standing := overview.standing_line(report.reports):
        yield paint(standing, "dim")


def finding_lines(finding: Finding, paint: Painter) -> Iterator[str]:
    label = paint(f"{finding.severity}[{finding.rule}]", finding.severity)
    yield f"{label}: {paint(finding.message, 'bold')}"
    if finding.file:
        yield f"  --> {paint(finding.file)}" + (f":{finding.line}" if finding.line else "")
    hidden = len(finding.evidence) - _MOST_EVIDENCE
    shown = list(finding.evidence)
    if hidden > 1:
        # The first lines say who asks, the last ones what was found.
        half = _MOST_EVIDENCE // 2
        shown[half:-half] = [f"... {hidden} more lines, all in --format json"]
    for line in shown:
        yield f"   {paint('|', 'dim')} {paint(line)}"
    yield f"   = {paint('fix', 'fix')}: {paint(finding.fix)}"
    if finding.recipe:
        file, number, text = finding.recipe
        yield paint(f"   = in {file}:{number}: {text}")


def excuse_note(word: str, waived: Waived) -> str:
    return f"{word}{f' until {waived.expires}' if waived.expires else ''}: {waived.reason}"


def counts(findings: tuple[Finding, ...]) -> str:
    by_severity = Counter(finding.severity for finding in findings)
    return f"{plural(by_severity['error'], 'error')}, {plural(by_severity['warning'], 'warning')}"


def all_counts(report: SubjectReport) -> str:
    """With the findings that do not count."""
    excused = Counter(word for word, _ in report.excused)
    return counts(report.findings) + "".join(f", {n} {word}" for word, n in excused.items())


def _subject(report: SubjectReport, paint: Painter) -> Iterator[str]:
    yield paint(report.target, "bold")
    if not report.outcomes:
        yield f"  skipped: {paint(report.details.get('static', ''))}"
        return
    for label, items in overview.gpu_rows(report):
        for number, line in enumerate(_wrapped(items, _WIDTH - 13)):
            yield f"  {paint(f'{label * (not number):<11}', 'dim')}{paint(line)}"
    for finding in report.findings:
        yield ""
        yield from finding_lines(finding, paint)
    yield from excused_lines(report, paint)
    yield ""
    yield from summary_lines(report, paint)


def _wrapped(items: list[str], width: int) -> list[str]:
    """Lines that break only between items."""
    lines = items[:1]
    for item in items[1:]:
        fits = len(lines[-1]) + len(item) + 3 <= width
        lines[-1:] = [f"{lines[-1]}, {item}"] if fits else [f"{lines[-1]},", item]
    return lines


def excused_lines(report: SubjectReport, paint: Painter) -> Iterator[str]:
    for word, waived in report.excused:
        finding = waived.finding
        yield ""
        yield paint(f"{word} {finding.severity}[{finding.rule}]: {finding.message}", "dim")
        yield paint(f"   = {excuse_note(word, waived)}", "dim")


def summary_lines(report: SubjectReport, paint: Painter) -> Iterator[str]:
    """What was checked, and what was not for a reason of this subject's own."""
    outcomes = Counter(report.outcomes.values())
    rules = f"{plural(outcomes['passed'], 'rule')} passed, {outcomes['failed']} failed"
    yield f"{paint(all_counts(report), 'bold')}; {rules}, {outcomes['unchecked']} unchecked"
    for stage, status in (pair for pair in report.stages.items() if pair[1] != "not-run"):
        detail = report.details.get(stage)
        why = f": {paint(detail)}" if detail else ""
        yield f"  {stage:<8} {paint(status, status)}{why}"
    yield from (paint(line, "passed") for line in overview.gone_lines(report))
    yield from (paint(str(demand), "inconclusive") for demand in report.undecided)
    for reason, names in overview.specific_reasons(report).items():
        yield paint(f"not checked: {listing(names, len(names))}: {reason}")
    yield from (paint(line, "dim") for line in overview.left_out_lines(report.left_out))


def _total(report: Report) -> str:
    failed = sum(bool(each.error) for each in report.reports)
    skipped = sum(set(each.stages.values()) <= {"skipped", "not-run"} for each in report.reports)
    checked = len(report.reports) - failed - skipped
    total = f"{plural(checked, 'target')} checked: {counts(report.findings)}"
    total += f"; {skipped} skipped" if skipped else ""
    return total + (f"; {failed} could not be checked" if failed else "")
