"""The options of `diff`, and its flow."""

from pathlib import Path
from typing import Any

import click

from recipe_lint.commands import flags
from recipe_lint.commands.api import make_options
from recipe_lint.commands.destinations import require_writable
from recipe_lint.commands.diff.inventory import take_inventory
from recipe_lint.commands.diff.render import (
    render_comparison,
    render_comparison_json,
    render_comparison_markdown,
)
from recipe_lint.commands.diff.subjects import compare_subjects
from recipe_lint.output.writing import complain, emit, wants_colour
from recipe_lint.pipeline.one_target import judge_each


@flags.command("diff")
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@flags.output_options("text", "json", "markdown")
@click.option("--fail-on-loss", is_flag=True, help="Exit with 1 if anything was lost.")
@flags.subject_options
@flags.rule_options
def diff(
    old: str, new: str, format_name: str, output: Path | None, fail_on_loss: bool, **given: Any
) -> int:
    """Show what a new build lost or gained.

    OLD and NEW are anything that `check` takes; a channel spec means its newest build. The exit
    status is 1 if NEW has an error that OLD has not.
    """
    options = make_options(**given)
    require_writable(output, (old, new), options.root)
    before, after = (
        [take_inventory(*each) for each in side] for side in judge_each((old, new), options)
    )
    comparison = compare_subjects(before, after)
    if format_name == "json":
        emit(render_comparison_json(comparison), output)
    elif format_name == "markdown":
        emit(render_comparison_markdown(comparison), output)
    else:
        emit(render_comparison(comparison, wants_colour(output)), output)
    undecided = list(map(str, comparison.new.report.undecided))
    if fail_on_loss:
        undecided += (f"--fail-on-loss cannot be decided: {why}" for why in comparison.not_compared)
    for demand in undecided:
        complain(f"{comparison.new.report.target}: {demand}")
    has_failed = comparison.new_errors or (fail_on_loss and comparison.going("lost"))
    return 1 if has_failed else 2 if undecided else 0
