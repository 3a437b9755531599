"""A comparison as text, Markdown or JSON, losses first."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from recipe_lint.commands.diff.changes import ARCHITECTURE, Change, Comparison, Direction
from recipe_lint.output.common import as_json
from recipe_lint.output.json_report import SCHEMA, finding_as_json, subject_as_json
from recipe_lint.output.markdown import code, finding_blocks
from recipe_lint.output.terminal import Painter, paragraphs
from recipe_lint.output.text import finding_lines
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import plural, size_text

_DIRECTIONS: tuple[Direction, ...] = ("lost", "changed", "gained")
_SIGNS = {"lost": ("-", "error"), "changed": ("~", "warning"), "gained": ("+", "passed")}
# Of one kind. Losses are never cut short.
_MOST_LINES = 12


def render_comparison_json(comparison: Comparison) -> str:
    document: dict[str, Any] = {"schema": SCHEMA}
    for direction in _DIRECTIONS:
        document[direction] = [
            {"kind": change.kind, "name": change.name, "detail": change.detail}
            for change in comparison.going(direction)
        ]
    document |= {
        "new_findings": list(map(finding_as_json, comparison.new_findings)),
        "fixed_findings": list(map(finding_as_json, comparison.fixed_findings)),
        "not_compared": comparison.not_compared,
    }
    for name, side in (("old", comparison.old), ("new", comparison.new)):
        sizes = {"size": side.size, "closure_size": side.closure_size}
        document[name] = subject_as_json(side.report) | sizes
    return as_json(document)


def render_comparison(comparison: Comparison, colour: bool) -> str:
    paint = Painter(colour)
    old, new = comparison.old, comparison.new
    blocks = [
        [f"old: {paint(old.report.target, 'bold')}", f"new: {paint(new.report.target, 'bold')}"],
        list(_section("lost", comparison, paint)),
        *(list(finding_lines(finding, paint)) for finding in comparison.new_findings),
        list(_section("changed", comparison, paint)),
        list(_section("gained", comparison, paint)),
        [paint(f"fixed[{f.rule}]: {f.message}", "passed") for f in comparison.fixed_findings],
        list(_summary(comparison, paint)),
    ]
    return paragraphs(blocks)


def render_comparison_markdown(comparison: Comparison) -> str:
    old, new = comparison.old.report.target, comparison.new.report.target
    blocks = ["## recipe-lint diff", f"- Old: {code(old)}\n- New: {code(new)}"]
    for direction in _DIRECTIONS:
        items = [
            f"- {kind}: {code(name)}" + (f", {code(detail)}" if detail else "")
            for _, kind, name, detail in _shown(direction, comparison)
        ]
        blocks += [f"### {direction.capitalize()}", "\n".join(items)] if items else []
        if direction == "lost" and comparison.new_findings:
            blocks.append("### New findings")
            blocks += (block for f in comparison.new_findings for block in finding_blocks(f))
    fixed = [f"- {code(f.rule)}: {code(f.message)}" for f in comparison.fixed_findings]
    blocks += ["### Fixed", "\n".join(fixed)] if fixed else []
    blocks += map(code, _summary(comparison, Painter(False)))
    return "\n\n".join(blocks) + "\n"


def _section(direction: Direction, comparison: Comparison, paint: Painter) -> Iterator[str]:
    if comparison.going(direction):
        yield paint(f"{direction}:", "bold")
    for change in _shown(direction, comparison):
        detail = paint(f"  ({change.detail})", "dim") if change.detail else ""
        yield f"  {paint(*_SIGNS[direction])} {change.kind:<16} {paint(change.name)}{detail}"


def _shown(direction: Direction, comparison: Comparison) -> Iterator[Change]:
    for kind, group in groupby(comparison.going(direction), key=lambda change: change.kind):
        members = list(group)
        members = _joined(members) if kind == ARCHITECTURE else members
        shown = members if direction == "lost" else members[:_MOST_LINES]
        yield from shown
        if hidden := len(members) - len(shown):
            yield Change(direction, kind, f"... {hidden} more, all in --format json")


def _joined(changes: Iterable[Change]) -> list[Change]:
    """One line for those that differ in name alone."""
    alike = grouped(changes, lambda change: change.detail)
    return [each[0]._replace(name=", ".join(c.name for c in each)) for each in alike.values()]


def _summary(comparison: Comparison, paint: Painter) -> Iterator[str]:
    old, new = comparison.old, comparison.new
    yield from (f"not compared: {paint(reason)}" for reason in comparison.not_compared)
    sizes = {"installed": (old.size, new.size), "closure": (old.closure_size, new.closure_size)}
    for what, (before, after) in sizes.items():
        if before is not None and after is not None:
            share = f" ({(after - before) / before:+.1%})" if before else ""
            yield f"{what} size: {size_text(before)} -> {size_text(after)}{share}"
    counts = ", ".join(f"{len(comparison.going(way))} {way}" for way in _DIRECTIONS)
    errors = len(comparison.new_errors)
    remaining = sum(finding.severity == "error" for finding in new.report.findings) - errors
    still = f", and {plural(remaining, 'error')} that OLD has too" if remaining else ""
    yield paint(f"{counts}; {plural(errors, 'new error')}{still}", "error" if errors else "bold")
