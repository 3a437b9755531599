"""The runtime stage's results, as findings.

The rules are `runtime-load-failed`, `runtime-compile-failed`, `runtime-init-failed`,
`runtime-device-failed`, `gpu-required` and `host-peer-copy-broken`.
"""

from typing import Literal, NamedTuple

from recipe_lint.checks.base import EVERYTHING, Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.report import CannotTell, Failure, Hit
from recipe_lint.support.text import listing, plural


class WhichStep(NamedTuple):
    step: Literal["load", "compile", "init", "device"]


@check("step-passes", "runtime")
def step_passes(context: Context, parameters: WhichStep) -> Results:
    if parameters.step not in context.runtime:
        yield DoesNotApply()
        return
    for name, result in context.runtime.items():
        for failure in result.failures:
            # The load step also computes on the CPU, which fails as a compilation.
            if ("compile" if failure.kind == "cpu" else name) == parameters.step:
                values = {"summary": failure.summary, **failure.values}
                about = (EVERYTHING,) if _repeats(name, failure, context) else failure.about
                hit = Hit(values, failure.file, failure.evidence, failure.kind, about)
                yield hit._replace(fault_in=failure.fault_in)
    result = context.runtime[parameters.step]
    has_gpu_steps = context.subject.uses_gpu and context.subject.has_probe
    if (
        result.status == "skipped"
        and parameters.step != "load"
        and not (has_gpu_steps or result.gpu)
    ):
        yield DoesNotApply()
    elif result.status not in ("passed", "failed"):
        yield CannotTell(result.detail or "the step did not run")
    else:
        yield Examined(len(result.tasks), "task")
        yield from [CannotTell(result.left_out)] if result.left_out else ()


def _repeats(step: str, failure: Failure, context: Context) -> bool:
    """The init step repeats parts of the others. A failure that names no cause is then theirs."""
    failed = {name for name, result in context.runtime.items() if result.status == "failed"}
    names_cause = failure.about or failure.kind != "default"
    return step == "init" and not names_cause and bool(failed - {step})


@check("gpu-ran", "runtime")
def gpu_ran(context: Context) -> Results:
    result = context.runtime["device"]
    if not context.options.require_gpu:
        yield DoesNotApply()
    elif result.status not in ("passed", "failed"):
        reason = result.detail or "the step did not run"
        yield Hit({"reason": reason}, None, (f"the device step was {result.status}: {reason}",))
    else:
        yield Examined(len(result.tasks), "task")


@check("pairs-work", "machine")
def pairs_work(context: Context) -> Results:
    assert context.host
    machine = context.host
    if not machine.pairs:
        has_several = len(machine.setup.gpus) > 1
        yield CannotTell("the device step tried no pair") if has_several else DoesNotApply()
        return
    yield Examined(len(machine.pairs), "operation")
    if untried := sum(pair.outcome == "not tried" for pair in machine.pairs):
        yield CannotTell(f"{plural(untried, 'operation')} on pairs of GPUs could not be tried")
    if not (broken := [pair for pair in machine.pairs if pair.blames_link]):
        return
    lines = [
        f"a copy from GPU {p.first} to GPU {p.second}: {p.error}"
        if p.operation == "copy"
        else f"a collective over GPUs {p.first} and {p.second}: {p.error}"
        for p in broken
    ]
    lines.append("each of these GPUs computes correctly alone")
    if machine.system.has_iommu:
        lines.append("this machine's IOMMU is on")
    links = sorted({(min(p.first, p.second), max(p.first, p.second)) for p in broken})
    operations = {"copy": "copies", "collective": "collectives"}
    values = {
        "operations": listing(operations[pair.operation] for pair in broken),
        "pairs": "; ".join(f"{first} and {second}" for first, second in links),
    }
    copies_fail = any(pair.operation == "copy" for pair in broken)
    yield Hit(values, None, tuple(lines), "default" if copies_fail else "collective")
