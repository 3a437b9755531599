"""What the user demands is decided or refused: it never passes for want of an answer."""

from collections.abc import Iterator, Mapping, Sequence

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.judgement import Judgement
from recipe_lint.checks.engine.selection import BoundRule
from recipe_lint.model.report import DECIDED, Undecided
from recipe_lint.support.text import listing


def undecided(
    context: Context, rules: Sequence[BoundRule], judged: Mapping[str, Judgement]
) -> tuple[Undecided, ...]:
    found = [*_of_options(context, judged), *_of_selection(context, rules, judged)]
    # An option may make two demands. One reason is enough.
    return tuple({each.demand: each for each in reversed(found)}.values())[::-1]


def _of_options(context: Context, judged: Mapping[str, Judgement]) -> Iterator[Undecided]:
    for demand, option in context.options.demands.items():
        deciders = [rule.id for rule in context.catalog.rules.values() if demand in rule.decides]
        answers = [judged[name] for name in deciders if name in judged]
        if any(each.outcome in DECIDED for each in answers):
            continue
        reasons = [doubt.reason for each in answers for doubt in each.doubts]
        if ignored := [name for name in deciders if name not in judged]:
            reasons.append(f"it needs {listing(ignored)}, which is ignored")
        yield Undecided(option, next(iter(reasons), "it has no binary"))
    device = context.runtime.get("device")
    # No waiver and no choice of rules can stand in for the GPU.
    if context.options.require_gpu and not (device and device.status == "passed"):
        yield Undecided("--require-gpu", "the device step did not pass")


def _of_selection(
    context: Context, rules: Sequence[BoundRule], judged: Mapping[str, Judgement]
) -> Iterator[Undecided]:
    for bound in (each for each in rules if each.rule.id in context.options.select):
        name, reads = bound.rule.id, bound.check.reads
        if reads == "machine":
            yield Undecided(f"--select {name}", "only `recipe-lint doctor` judges the machine")
        # A step that passed has been decided, even if it says what it could not include.
        elif judged[name].doubts and not (reads == "runtime" and judged[name].examined):
            yield Undecided(f"--select {name}", judged[name].doubts[0].reason)
