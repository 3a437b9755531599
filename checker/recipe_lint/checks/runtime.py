"""The runtime stage's results, as findings."""

from typing import Literal, NamedTuple

from recipe_lint.checks.base import CannotTell, Context, DoesNotApply, NoParameters, Results, check
from recipe_lint.model.report import Hit


class Step(NamedTuple):
    step: Literal["load", "compile", "device"]


@check("step-passes", Step, "runtime")
def step_passes(context: Context, parameters: Step) -> Results:
    for name, result in context.runtime.items():
        for failure in result.failures:
            # The load step also computes on the CPU, which fails as a compilation.
            if ("compile" if failure.kind == "cpu" else name) == parameters.step:
                values = {"summary": failure.summary}
                yield Hit(values, failure.file, failure.evidence, failure.kind, failure.about)
    result = context.runtime[parameters.step]
    if result.status == "skipped" and parameters.step != "load" and not context.subject.claims:
        yield DoesNotApply()
    elif result.status not in ("passed", "failed"):
        yield CannotTell(result.detail or "the step did not run")
    elif result.left_out:
        yield CannotTell(result.left_out)


@check("gpu-ran", NoParameters, "runtime")
def gpu_ran(context: Context, _: NoParameters) -> Results:
    result = context.runtime["device"]
    if not context.options.require_gpu:
        yield DoesNotApply()
    elif result.status not in ("passed", "failed"):
        reason = result.detail or "the step did not run"
        yield Hit({"reason": reason}, None, (f"the device step was {result.status}: {reason}",))
