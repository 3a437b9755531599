"""Where in a package's history each fault began and ended."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from recipe_lint.commands.audit.run import Row

Cell = Literal[
    "error", "warning", "note", "waived", "follows", "passed", "unchecked", "not-applicable"
]
_FAULTS = ("error", "warning", "note")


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
