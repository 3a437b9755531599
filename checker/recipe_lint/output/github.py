"""Workflow commands, which GitHub Actions shows as annotations."""

from collections.abc import Iterable, Iterator

from recipe_lint.model.report import NOTHING_CHECKED, Report, SubjectReport
from recipe_lint.output import common
from recipe_lint.output.common import RepositoryLine, excuse_note
from recipe_lint.output.terminal import Painter
from recipe_lint.output.text import run_lines, summary_lines

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def render_github(report: Report, recipe_dir: str) -> str:
    lines = [line for each in report.reports for line in _subject(each, recipe_dir)]
    if report.checked_nothing:
        lines.append(_annotation("error", "recipe-lint", [NOTHING_CHECKED]))
    lines += run_lines(report, Painter(colour=False))
    return "".join(f"{line}\n" for line in lines)


def _subject(report: SubjectReport, recipe_dir: str) -> Iterator[str]:
    yield common.for_log(report.target)
    if problem := common.trouble(report):
        yield _annotation("error", "recipe-lint could not check", [f"{report.target}: {problem}"])
    for finding in report.findings:
        lines = [*common.description(finding), f"package: {report.target}"]
        place = common.place_in_repository(finding, recipe_dir)
        yield _annotation(_LEVELS[finding.severity], finding.rule, lines, place)
    for word, waived in report.excused:
        finding = waived.finding
        lines = [finding.message, excuse_note(word, waived), f"package: {report.target}"]
        place = common.place_in_repository(finding, recipe_dir)
        yield _annotation("notice", f"{finding.rule} ({word})", lines, place)
    if not report.error:
        yield from summary_lines(report, Painter(colour=False))


def _annotation(
    level: str, title: str, lines: Iterable[str], place: RepositoryLine | None = None
) -> str:
    properties = {"title": title} | (place._asdict() if place else {})
    listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    return f"::{level} {listed}::{'%0A'.join(map(_data, lines))}"


def _data(text: str) -> str:
    return common.for_log(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
