"""What the user demands is decided or refused: it never passes for want of an answer."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.judgement import Judgement
from recipe_lint.checks.engine.selection import BoundRule
from recipe_lint.linking.subject import Subject
from recipe_lint.model.options import Options
from recipe_lint.model.report import DECIDED, Undecided
from recipe_lint.model.rule import Demand
from recipe_lint.support.text import listing


def exemptions(options: Options, subjects: Sequence[Subject]) -> list[set[Demand]]:
    """For each subject of one environment or metapackage, the demands that are not about it.

    A demand is made of each framework that has GPU builds, and of all else that has what the
    demand is about. If there is neither, it is made of all, so that it never passes unheard.
    """
    concerns: dict[Demand, Callable[[Subject], object]] = {
        "expect": lambda each: each.likely_major if options.expected_major else each.uses_gpu,
        "gpu-arch": lambda each: each.gpu_code_holders or _has_compiler(each),
        "require-gpu": lambda each: each.has_probe and each.uses_gpu,
    }
    exempt: list[set[Demand]] = [set() for _ in subjects]
    for demand in concerns.keys() & options.demands.keys():
        held = [concerns[demand](each) or _has_gpu_builds(each) for each in subjects]
        for demands, is_held in zip(exempt, held, strict=True):
            if any(held) and not is_held:
                demands.add(demand)
    return exempt


def _has_compiler(subject: Subject) -> bool:
    """The version of a compiler can be read only where it is installed."""
    return subject.source.installed and any(tool.program for tool in subject.tools)


def _has_gpu_builds(subject: Subject) -> bool:
    """A framework that compiles its kernels as it runs has one build for every GPU."""
    return bool(subject.framework and subject.framework.backends and not subject.framework.compiles)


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
        # What a build for another platform passes says nothing about the expected one.
        is_other = demand == "expect" and context.expects_another_platform
        if any(_decides(each) and (each.findings or not is_other) for each in answers):
            continue
        reasons = [f"it is a build for {context.subject.gpu.name}"] * is_other
        reasons += [doubt.reason for each in answers for doubt in each.doubts]
        if ignored := [name for name in deciders if name not in judged]:
            reasons.append(f"it needs {listing(ignored)}, which is ignored")
        yield Undecided(option, next(iter(reasons), "it has no binary"))
    device = context.runtime.get("device")
    # No waiver and no choice of rules can stand in for the GPU.
    if context.options.require_gpu and not (device and device.status == "passed"):
        yield Undecided("--require-gpu", "the device step did not pass")


def _decides(judgement: Judgement) -> bool:
    """A warning beside a doubt does not settle the doubt."""
    has_error = any(finding.severity == "error" for finding in judgement.findings)
    return has_error or (judgement.outcome in DECIDED and not judgement.doubts)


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
