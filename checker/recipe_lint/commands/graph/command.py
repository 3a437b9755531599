"""The options of `graph`, and its flow."""

from pathlib import Path
from typing import Any

import click

from recipe_lint.commands import flags
from recipe_lint.commands.api import make_options
from recipe_lint.commands.destinations import require_writable
from recipe_lint.commands.graph.document import render_dot, render_html, render_json
from recipe_lint.commands.graph.drawing import draw
from recipe_lint.commands.graph.tree import nodes_named, only_chains_to, render_tree, render_why
from recipe_lint.output.writing import emit, wants_colour
from recipe_lint.pipeline.one_target import judge_one


@flags.command("graph")
@flags.targets_argument
@flags.output_options("tree", "dot", "json", "html")
@click.option("--why", metavar="LIBRARY", help="Show only the chains that lead to LIBRARY.")
@click.option("--all", "unfolded", is_flag=True, help="Fold nothing, not even the base system.")
@flags.subject_options
@flags.rule_options
def graph(
    targets: tuple[str, ...],
    format_name: str,
    output: Path | None,
    why: str | None,
    unfolded: bool,
    **given: Any,
) -> int:
    """Show what a package links, opens and runs.

    TARGET is one package or one environment. The exit status is 0 whenever the graph was drawn,
    even with a fault in it.
    """
    options = make_options(**given)
    require_writable(output, targets, options.root)
    picture = draw([(context, report.findings) for context, report in judge_one(targets, options)])
    asked_about = [] if why is None else nodes_named(picture, why)
    if asked_about:
        picture, unfolded = only_chains_to(picture, asked_about), True
    colour = wants_colour(output)
    if format_name == "json":
        text = render_json(picture)
    elif format_name == "html":
        text = render_html(picture, unfolded)
    elif format_name == "dot":
        text = render_dot(picture, unfolded)
    elif asked_about:
        text = render_why(picture, asked_about, colour)
    else:
        text = render_tree(picture, colour, unfolded)
    emit(text, output)
    return 0
