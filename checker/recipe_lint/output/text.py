"""The report for a terminal or a log, in the manner of a compiler."""

from collections.abc import Iterator

from recipe_lint.model.report import Finding, Report, SubjectReport
from recipe_lint.output import overview
from recipe_lint.output.common import excuse_note
from recipe_lint.output.terminal import Painter, paragraphs
from recipe_lint.output.verdict import verdict_lines

_MOST_EVIDENCE = 6


def render_text(report: Report, colour: bool = False) -> str:
    """Why a target could not be read is on standard error, and is not repeated here."""
    paint = Painter(colour)
    blocks = [block for each in report.reports if not each.error for block in _subject(each, paint)]
    # With one subject, what it leaves out and the verdict are one paragraph.
    alone = blocks.pop() if len(report.reports) == 1 and blocks else []
    blocks.append([*alone, *run_lines(report, paint)])
    return paragraphs(blocks)


def run_lines(report: Report, paint: Painter) -> Iterator[str]:
    """What concerns the run as a whole, and its verdict."""
    for line in overview.left_out_lines(report.left_out, len(report.left_out)):
        yield from paint.wrap(line)
    for line in overview.unchecked_sentences(report.reports, lists_rules=paint.is_verbose):
        yield from paint.wrap(line, "dim")
    yield from verdict_lines(report, paint)


def finding_lines(finding: Finding, paint: Painter) -> Iterator[str]:
    label = f"{finding.severity}[{finding.rule}]: "
    yield from paint.wrap(finding.message, "bold", label, finding.severity)
    recipe = finding.recipe
    if finding.file and finding.line:
        place = f"{finding.file}:{finding.line}" + (f": {recipe.text}" if recipe else "")
        yield from paint.wrap(place, label="  --> ", indent=" " * 6)
    elif finding.file:
        yield f"  --> {paint(finding.file)}"
    shown, hidden = list(finding.evidence), len(finding.evidence) - _MOST_EVIDENCE
    if hidden > 1 and not paint.is_verbose:
        # The first lines say who asks, the last ones what was found.
        half = _MOST_EVIDENCE // 2
        shown[half:-half] = [f"... {hidden} more lines, which -v shows"]
    for line in shown:
        parts = paint.wrap(line, label="   | ", label_style="dim", indent="   |   ")
        if parts[3:] and not paint.is_verbose:
            parts[1:-1] = [paint("   |   ... which -v shows in full ...", "dim")]
        yield from parts
    yield from paint.wrap(finding.fix, label="   = fix: ", label_style="fix", indent=" " * 10)
    if recipe and not finding.line:
        yield from paint.wrap(f"{recipe}: {recipe.text}", label="   = in ", indent=" " * 8)


def _subject(report: SubjectReport, paint: Painter) -> Iterator[list[str]]:
    """Its paragraphs. The last one, which may be empty, says how far the check went."""
    head = paint.wrap(overview.heading(report), "bold")
    if not report.outcomes:
        yield [*head, *_row("skipped", report.details.get("static", ""), paint)]
        return
    rows = overview.gpu_rows(report, in_full=paint.is_verbose)
    yield head + [line for label, items in rows for line in _row(label, ", ".join(items), paint)]
    yield from (list(finding_lines(finding, paint)) for finding in report.findings)
    for word, waived in report.excused:
        finding = waived.finding
        yield [
            *paint.wrap(f"{word} {finding.severity}[{finding.rule}]: {finding.message}", "dim"),
            *paint.wrap(excuse_note(word, waived), "dim", "   = ", "dim", " " * 5),
        ]
    yield list(summary_lines(report, paint))


def _row(label: str, text: str, paint: Painter, style: str = "dim", width: int = 10) -> list[str]:
    head = f"  {label:<{width}} "
    return paint.wrap(text, "", head, style, " " * len(head))


def summary_lines(report: SubjectReport, paint: Painter) -> Iterator[str]:
    """What was run, and what was not checked for a reason of this subject's own."""
    for stage, status in report.stages.items():
        # The findings and the verdict say how the static stage ended.
        is_told = stage == "static" and status in ("passed", "failed") and not paint.is_verbose
        if status != "not-run" and not is_told:
            text = ": ".join(filter(None, (status, report.details.get(stage))))
            yield from _row(stage, text, paint, status, width=8)
    lines = [
        *((line, "passed") for line in overview.gone_lines(report)),
        *((str(demand), "inconclusive") for demand in report.undecided),
        *((line, "dim") for line in overview.left_out_lines(report.left_out)),
        *((line, "") for line in overview.doubt_lines(report, lists_rules=paint.is_verbose)),
    ]
    yield from (wrapped for line, style in lines for wrapped in paint.wrap(line, style))
