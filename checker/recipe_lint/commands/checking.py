"""What `recipe-lint check` does once its arguments are parsed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from recipe_lint.commands.api import make_options
from recipe_lint.commands.destinations import plan_destinations
from recipe_lint.commands.pipeline import Pipeline
from recipe_lint.commands.targets import find_targets
from recipe_lint.model.report import NOTHING_CHECKED
from recipe_lint.output.rendering import render
from recipe_lint.output.writing import complain, emit, wants_colour


def run_check(
    targets: Sequence[str],
    format_name: str,
    output: Path | None,
    also: Sequence[str],
    recipe_dir: str,
    **given: Any,
) -> int:
    options = make_options(**given)
    found = find_targets(targets, options.root)
    destinations = plan_destinations(format_name, output, also, targets, found)
    report = Pipeline(options, found).run()
    for path in report.ignored_configurations:
        complain(f"{path} is inside what is being checked, and so is not obeyed", "note")
    for each in report.reports:
        if each.error:
            complain(f"{each.target}: {each.error}")
    if report.checked_nothing:
        complain(NOTHING_CHECKED)
    for name, file in destinations:
        emit(render(report, name, wants_colour(file), recipe_dir), file)
    return report.exit_code
