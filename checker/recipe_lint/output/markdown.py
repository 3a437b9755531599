"""Markdown for a job summary or a pull request."""

from collections import Counter
from collections.abc import Iterator

from recipe_lint.model.report import NOTHING_CHECKED, Finding, Report, SubjectReport
from recipe_lint.output import overview
from recipe_lint.output.common import excuse_note, fence_for, for_log
from recipe_lint.support.text import plural

_VERDICTS = ("passed", "failed", "could not check")
_MOST_EVIDENCE = 30
# Of more reports, those with nothing to act on get only their row: a comment's length is limited.
_MOST_IN_FULL = 20


def render_markdown(report: Report) -> str:
    blocks = [f"## recipe-lint: {_VERDICTS[report.exit_code]}"]
    if report.checked_nothing:
        blocks.append(f"{NOTHING_CHECKED.capitalize()}.")
    if len(report.reports) > 1:
        rows = [f"| {_cell(each.target)} | {_result(each)} |" for each in report.reports]
        blocks.append("\n".join(["| Target | Result |", "|---|---|", *rows]))
    shown = report.reports
    if len(shown) > _MOST_IN_FULL:
        shown = tuple(x for x in shown if x.findings or x.excused or x.gone or x.exit_code())
    blocks += [block for each in shown for block in _subject(each)]
    lines = [
        *overview.left_out_lines(report.left_out, len(report.left_out)),
        *overview.unchecked_sentences(report.reports, lists_rules=True),
    ]
    return "\n\n".join([*blocks, *map(code, lines)]) + "\n"


def code(text: str) -> str:
    """A code span: only there does GitHub leave links, @names and #numbers alone."""
    text = for_log(text)
    fence = fence_for(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _cell(text: str) -> str:
    # A table is cut into cells before code spans are read, and parsers differ on `\\|`.
    return code(text.replace("|", r"\x7c"))


def _result(report: SubjectReport) -> str:
    if report.error:
        return "could not be checked"
    if report.was_skipped:
        return "skipped"
    severities = Counter(finding.severity for finding in report.findings)
    excused = Counter(word for word, _ in report.excused)
    counts = [plural(severities["error"], "error"), plural(severities["warning"], "warning")]
    return ", ".join([*counts, *(f"{number} {word}" for word, number in excused.items())])


def _subject(report: SubjectReport) -> Iterator[str]:
    yield f"### {code(overview.heading(report))}"
    if not report.outcomes:
        reason = report.error or report.details.get("static", "")
        yield f"**{_result(report).capitalize()}**: {code(reason)}"
        return
    if rows := list(overview.gpu_rows(report)):
        yield "\n".join(f"- {label}: {', '.join(map(code, items))}" for label, items in rows)
    yield f"**{_result(report)}**"
    yield from (code(str(demand)) for demand in report.undecided)
    for finding in report.findings:
        yield from finding_blocks(finding)
    for word, waived in report.excused:
        finding, note = waived.finding, excuse_note(word, waived)
        yield f"{word.capitalize()} {code(finding.rule)}: {code(finding.message)} ({code(note)})"
    yield from map(code, overview.gone_lines(report))
    yield "\n".join(
        f"- {stage}: {status}"
        + (f", {code(report.details[stage])}" if report.details.get(stage) else "")
        for stage, status in report.stages.items()
        if status != "not-run"
    )
    yield from map(code, overview.left_out_lines(report.left_out))
    if specific := overview.specific_reasons(report):
        yield "<details><summary>Not checked</summary>"
        yield "\n".join(
            f"- {', '.join(map(code, rules))}: {code(reason)}" for reason, rules in specific.items()
        )
        yield "</details>"


def finding_blocks(finding: Finding) -> Iterator[str]:
    yield f"#### {finding.severity.capitalize()}: {code(finding.rule)}"
    yield code(finding.message)
    items = [f"- Fix: {code(finding.fix)}"]
    if finding.file:
        items.append(f"- File: {code(finding.file + (f':{finding.line}' if finding.line else ''))}")
    if finding.recipe:
        items.append(f"- Recipe: {code('{}:{}: {}'.format(*finding.recipe))}")
    yield "\n".join(items)
    if finding.evidence:
        lines = [f"- {code(line)}" for line in finding.evidence[:_MOST_EVIDENCE]]
        if hidden := finding.evidence[_MOST_EVIDENCE:]:
            lines.append(f"- and {len(hidden)} more")
        yield from ("<details><summary>Evidence</summary>", "\n".join(lines), "</details>")
