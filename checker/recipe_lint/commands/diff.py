"""`recipe-lint diff`."""

from pathlib import Path
from typing import Any

import click

from recipe_lint.commands import flags
from recipe_lint.commands.api import make_options
from recipe_lint.commands.destinations import require_writable
from recipe_lint.commands.single import judge_each
from recipe_lint.output.diff.changes import compare
from recipe_lint.output.diff.inventory import take_inventory
from recipe_lint.output.diff.render import render_json, render_text
from recipe_lint.output.writing import emit, wants_colour


@flags.command("diff")
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@flags.output_options("text", "json")
@flags.subject_options
@flags.rule_options
def diff(old: str, new: str, format_name: str, output: Path | None, **given: Any) -> int:
    """Show what a new build lost or gained.

    OLD and NEW are anything that `check` takes; a channel spec means its newest build. The exit
    status is 1 if NEW has an error that OLD has not.
    """
    options = make_options(**given)
    require_writable(output, (old, new), options.root)
    comparison = compare(*(take_inventory(*side) for side in judge_each((old, new), options)))
    colour = wants_colour(output)
    text = render_json(comparison) if format_name == "json" else render_text(comparison, colour)
    emit(text, output)
    return int(bool(comparison.new_errors))
