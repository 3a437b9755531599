"""`recipe-lint graph`."""

from pathlib import Path
from typing import Any

import click

from recipe_lint.commands.api import make_options
from recipe_lint.commands.destinations import require_writable
from recipe_lint.commands.shared_options import (
    output_options,
    rule_options,
    subject_options,
    targets_argument,
    verbose_option,
)
from recipe_lint.commands.single import judge_one
from recipe_lint.output.graph.document import render_html, render_json
from recipe_lint.output.graph.dot import render_dot
from recipe_lint.output.graph.drawing import draw
from recipe_lint.output.graph.tree import render_tree
from recipe_lint.output.graph.why import nodes_named, only_chains_to, render_why
from recipe_lint.output.writing import emit, wants_colour


@click.command("graph")
@targets_argument
@output_options("tree", "dot", "json", "html")
@click.option("--why", metavar="LIBRARY", help="Show only the chains that lead to LIBRARY.")
@click.option("--all", "unfolded", is_flag=True, help="Fold nothing, not even the base system.")
@subject_options
@rule_options
@verbose_option
def command(
    targets: tuple[str, ...],
    format_name: str,
    output: Path | None,
    why: str | None,
    unfolded: bool,
    **given: Any,
) -> int:
    """Show what a package links, opens and runs.

    TARGET is anything that `check` takes, as long as it makes one subject. The exit status is 0
    whenever the graph was drawn, even with a fault in it.
    """
    options = make_options(**given)
    require_writable(output, targets, options.root)
    context, report = judge_one(targets, options)
    picture = draw(context, report.findings)
    asked_about = [] if why is None else nodes_named(picture, why)
    if asked_about:
        picture, unfolded = only_chains_to(picture, asked_about), True
    colour = wants_colour() and output is None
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
