"""Copies and collectives that fail between GPUs which each work alone."""

from recipe_lint.checks.base import CannotTell, Context, DoesNotApply, NoParameters, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing, plural


@check("pairs-work", NoParameters, "machine")
def pairs_work(context: Context, _: NoParameters) -> Results:
    assert context.machine
    machine = context.machine
    if not machine.pairs:
        has_several = len(machine.setup.gpus) > 1
        yield CannotTell("the device step tried no pair") if has_several else DoesNotApply()
        return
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
