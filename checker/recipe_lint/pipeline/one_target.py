"""One target at a time, with its contexts kept for `graph` and `diff` to show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.configuration import discover
from recipe_lint.model.options import Options
from recipe_lint.model.report import SubjectReport
from recipe_lint.model.requirement import canonical
from recipe_lint.model.source import Target
from recipe_lint.pipeline.flow import Pipeline
from recipe_lint.pipeline.targets import find_targets, folders_among, outline_of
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
    file = discover(options, folders_among(outline_of(arguments, options.root))).file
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
