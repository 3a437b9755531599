"""The one subject that a picture, or one side of a comparison, is about."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.configuration import discover
from recipe_lint.commands.pipeline import Pipeline
from recipe_lint.commands.targets import find_targets, folders_among
from recipe_lint.model.options import Options
from recipe_lint.model.package import canonical
from recipe_lint.model.report import SubjectReport
from recipe_lint.model.source import Target
from recipe_lint.support.errors import CheckError, describe
from recipe_lint.support.text import listing


class Judged(NamedTuple):
    context: Context
    report: SubjectReport


def judge_one(arguments: Sequence[str], options: Options) -> Judged:
    targets = find_targets(arguments, options.root)
    pipeline = Pipeline(options, targets)
    target = targets[0] if len(targets) == 1 else _choose(targets, pipeline)
    try:
        context, *others = pipeline.contexts(target.read(pipeline.request))
        if others:
            names = listing(each.subject.packages[0].name for each in (context, *others))
            raise CheckError(f"it holds {names}; name one with --package NAME")
        return Judged(context, pipeline.judge(context))
    except (CheckError, OSError) as error:
        raise CheckError(f"{target.label}: {describe(error)}") from None


def judge_each(arguments: Sequence[str], options: Options) -> Iterator[Judged]:
    """All get the same configuration, and it may not lie inside any of them."""
    file = discover(options, folders_among(find_targets(arguments, options.root))).file
    settled = replace(options, config=file, no_config=file is None)
    return (judge_one([argument], settled) for argument in arguments)


def _choose(targets: Sequence[Target], pipeline: Pipeline) -> Target:
    """The others stay with the pipeline, and provide for the chosen one."""
    wanted = set(map(canonical, pipeline.options.packages))
    chosen = []
    for target in targets:
        try:
            packages = target.read(pipeline.request._replace(quick=True)).packages
        except (CheckError, OSError) as error:
            raise CheckError(f"{target.label}: {describe(error)}") from None
        if any(package.key in wanted for package in packages):
            chosen.append(target)
    if len(chosen) != 1:
        labels = listing(target.label for target in chosen or targets)
        advice = "give one file" if chosen else "give one file, or name one with --package NAME"
        raise CheckError(f"there are several packages ({labels}); {advice}")
    return chosen[0]
