"""`graph` and `diff`, the commands that take one target at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.configuration import discover
from recipe_lint.commands import flags
from recipe_lint.commands.api import make_options
from recipe_lint.commands.destinations import require_writable
from recipe_lint.commands.pipeline import Pipeline
from recipe_lint.commands.targets import find_targets, folders_among
from recipe_lint.model.options import Options
from recipe_lint.model.package import canonical
from recipe_lint.model.report import SubjectReport
from recipe_lint.model.source import Target
from recipe_lint.output.diff.inventory import take_inventory
from recipe_lint.output.diff.render import (
    render_comparison,
    render_comparison_json,
    render_comparison_markdown,
)
from recipe_lint.output.diff.subjects import compare_subjects
from recipe_lint.output.graph.document import render_dot, render_html, render_json
from recipe_lint.output.graph.drawing import draw
from recipe_lint.output.graph.tree import nodes_named, only_chains_to, render_tree, render_why
from recipe_lint.output.writing import complain, emit, wants_colour
from recipe_lint.support.errors import CheckError, NothingAppliesError, describe
from recipe_lint.support.text import listing


class Judged(NamedTuple):
    context: Context
    report: SubjectReport


def judge_one(arguments: Sequence[str], options: Options) -> list[Judged]:
    """Every subject of one target."""
    targets = find_targets(arguments, options.root)
    pipeline = Pipeline(options, targets)
    judged: list[Judged] = []
    for target in targets if len(targets) == 1 else _choose(targets, pipeline):
        try:
            contexts = pipeline.contexts(target.read(pipeline.request))
            judged += (Judged(context, pipeline.judge(context)) for context in contexts)
        except (CheckError, OSError) as error:
            raise CheckError(f"{target.label}: {describe(error)}") from None
    return judged


def judge_each(arguments: Sequence[str], options: Options) -> Iterator[list[Judged]]:
    """All get the same configuration, and it may not lie inside any of them."""
    file = discover(options, folders_among(find_targets(arguments, options.root))).file
    settled = replace(options, config=file, no_config=file is None)
    return (judge_one([argument], settled) for argument in arguments)


def _choose(targets: Sequence[Target], pipeline: Pipeline) -> list[Target]:
    """Those that --package means. The others stay with the pipeline, and provide for them."""
    chosen: list[tuple[str, Target]] = []
    for target in targets:
        try:
            source = target.read(pipeline.request._replace(quick=True))
            wanted = set(map(canonical, pipeline.names_in(source)))
        except NothingAppliesError:
            continue
        except (CheckError, OSError) as error:
            raise CheckError(f"{target.label}: {describe(error)}") from None
        chosen += [(each.key, target) for each in source.packages if each.key in wanted][:1]
    if not chosen or len(dict(chosen)) < len(chosen):
        labels = listing(target.label for target in [each for _, each in chosen] or targets)
        advice = "give one file" if chosen else "give one file, or name one with --package NAME"
        raise CheckError(f"there are several packages ({labels}); {advice}")
    return [target for _, target in chosen]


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
