"""An audit's result, as a table or as JSON, with where each fault began and ended."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

from recipe_lint.commands.audit.run import Audit, Row
from recipe_lint.output.common import as_json
from recipe_lint.output.json_report import SCHEMA, subject_as_json
from recipe_lint.output.terminal import Painter, paragraphs
from recipe_lint.output.text import finding_lines
from recipe_lint.support.credentials import redact_url
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, plural

Cell = Literal[
    "error", "warning", "note", "waived", "follows", "passed", "unchecked", "not-applicable"
]
_FAULTS = ("error", "warning", "note")
# The sign, its style, and its meaning.
_SIGNS: Mapping[Cell, tuple[str, str, str]] = {
    "error": ("E", "error", "error"),
    "warning": ("W", "warning", "warning"),
    "note": ("N", "note", "note"),
    "waived": ("w", "dim", "waived"),
    "follows": ("+", "dim", "follows from another finding"),
    "passed": (".", "passed", "passed"),
    "unchecked": ("?", "dim", "unchecked"),
    "not-applicable": ("-", "dim", "does not apply"),
}
_BUILD_KEYS = ("name", "version", "build", "build_number", "subdir", "sha256", "size", "depends")


class Episode(NamedTuple):
    """Consecutive versions, each of which has a build with a finding of one rule."""

    rule: str
    affected: list[Row]
    # The nearest builds before and after, of those that the rule passed.
    before: Row | None
    after: Row | None
    # It reaches the newest version of those that were audited.
    is_current: bool


def cell(row: Row, rule: str) -> Cell:
    # Findings are sorted by severity.
    if finding := next((each for each in row.report.findings if each.rule == rule), None):
        return finding.severity
    outcome = row.report.outcomes.get(rule, "unchecked" if row.report.error else "not-applicable")
    # It failed, but is reported as part of another rule's finding.
    return "follows" if outcome == "failed" else outcome


def rules_that_fired(rows: Sequence[Row]) -> list[str]:
    """In the order in which they first did."""
    findings = (f for _, r in rows for f in (*r.findings, *(each.finding for each in r.waived)))
    # A finding with a line is about the configuration, and not about a build.
    return list(dict.fromkeys(finding.rule for finding in findings if finding.line is None))


def episodes(rows: Sequence[Row]) -> list[Episode]:
    return [each for rule in rules_that_fired(rows) for each in _of_rule(rule, rows)]


def _of_rule(rule: str, rows: Sequence[Row]) -> Iterator[Episode]:
    """By version, since a version's variants take turns and often only some have the fault."""
    affected: list[int] = []
    for _, group in groupby(range(len(rows)), key=lambda place: rows[place].build["version"]):
        cells = {place: cell(rows[place], rule) for place in group}
        faulty = [place for place, each in cells.items() if each in _FAULTS]
        # A version that was not checked says nothing either way.
        if affected and not faulty and "passed" in cells.values():
            yield _episode(rule, affected, rows)
            affected = []
        affected += faulty
    if affected:
        yield _episode(rule, affected, rows)


def _episode(rule: str, places: list[int], rows: Sequence[Row]) -> Episode:
    first, last = rows[places[0]], rows[places[-1]]

    def nearest_passed(candidates: Sequence[Row], end: Row) -> Row | None:
        others = (row for row in candidates if _release(row) != _release(end))
        return next((row for row in others if cell(row, rule) == "passed"), None)

    return Episode(
        rule=rule,
        affected=[rows[place] for place in places],
        before=nearest_passed(rows[: places[0]][::-1], first),
        after=nearest_passed(rows[places[-1] + 1 :], last),
        is_current=_release(last) == _release(rows[-1]),
    )


def _release(row: Row) -> tuple[str, int]:
    """The builds that share this are variants of each other, with no order in time."""
    return row.build["version"], row.build.get("build_number", 0)


def render_json(audit: Audit) -> str:
    reports = [
        {**subject_as_json(report), "build": {key: build.get(key) for key in _BUILD_KEYS}}
        for build, report in audit.rows
    ]
    document = {"schema": SCHEMA, "spec": redact_url(audit.spec), "shard": str(audit.shard)}
    faults = [_episode_as_json(each) for each in episodes(audit.rows)]
    configuration = audit.report.configuration
    return as_json(
        document | {"configuration": configuration, "reports": reports, "faults": faults}
    )


def _episode_as_json(episode: Episode) -> dict[str, Any]:
    return {
        "rule": episode.rule,
        "builds": [row.report.target for row in episode.affected],
        "passed_before": episode.before and episode.before.report.target,
        "passed_after": episode.after and episode.after.report.target,
        "current": episode.is_current,
    }


def render_text(audit: Audit, colour: bool) -> str:
    paint, rows = Painter(colour), audit.rows
    shard = f", shard {audit.shard}" if audit.shard.total > 1 else ""
    of_configuration = [each for each in audit.report.findings if each.line is not None]
    blocks = [
        [paint(redact_url(audit.spec) + shard, "bold")],
        list(_table(rows, paint)),
        *(list(_episode_lines(each, paint)) for each in episodes(rows)),
        *(list(finding_lines(each, paint)) for each in of_configuration),
        list(_summary(rows, paint)),
    ]
    return paragraphs(blocks)


def _name(row: Row) -> str:
    return row.report.target.removesuffix(".conda").removesuffix(".tar.bz2")


def _verdict(row: Row) -> tuple[str, str]:
    """A word and its style."""
    if row.report.error:
        return "unreadable", "inconclusive"
    status = row.report.stages["static"]
    if row.report.exit_code() == 2:
        return "undecided", "inconclusive"
    # A pass has a detail only where it rests on less than usual.
    if status == "passed" and row.report.details.get("static"):
        return "read in part", "dim"
    return status, status


def _table(rows: Sequence[Row], paint: Painter) -> Iterator[str]:
    """Only rules with a finding get a column. Their names stand above it, in steps."""
    rules = rules_that_fired(rows)
    width = max(len(_name(row)) for row in rows) + 2
    for number, rule in enumerate(rules):
        yield " " * width + paint("| " * number, "dim") + paint(rule, "bold")
    for row in rows:
        signs = "".join(paint(*_SIGNS[cell(row, rule)][:2]) + " " for rule in rules)
        yield f"{paint(_name(row).ljust(width))}{signs} {paint(*_verdict(row))}"
    if used := {cell(row, rule) for row in rows for rule in rules}:
        key = (f"{sign} {meaning}" for kind, (sign, _, meaning) in _SIGNS.items() if kind in used)
        yield paint("   ".join(key), "dim")


def _episode_lines(episode: Episode, paint: Painter) -> Iterator[str]:
    first, last = episode.affected[0], episode.affected[-1]
    finding = next(each for each in last.report.findings if each.rule == episode.rule)
    label = paint(f"{finding.severity}[{episode.rule}]", finding.severity)
    yield f"{label} in {plural(len(episode.affected), 'build')}"
    before = f", after {_name(episode.before)} passed" if episode.before else ""
    yield paint(f"  began  {_name(first)}{before}")
    yield paint(f"  last   {_name(last)}: {finding.message}")
    if episode.after:
        yield paint(f"  ended  {_name(episode.after)}")
    else:
        why = "it is in the newest build" if episode.is_current else "no later build passed"
        yield f"  open   {why}"
        yield f"  {paint('fix', 'fix')}    {paint(finding.fix)}"


def _summary(rows: Sequence[Row], paint: Painter) -> Iterator[str]:
    verdicts = Counter(_verdict(row)[0] for row in rows)
    counts = ", ".join(f"{count} {word}" for word, count in sorted(verdicts.items()))
    yield paint(f"{plural(len(rows), 'build')}: {counts}", "bold")
    unchecked = Counter(rule for _, report in rows for rule in dict(report.unchecked))
    if unchecked:
        yield "not checked, or only in part (--format json says why):"
    for count, names in sorted(grouped(unchecked, unchecked.__getitem__).items(), reverse=True):
        yield paint(f"  in {plural(count, 'build')}: {listing(sorted(names), len(names))}", "dim")
