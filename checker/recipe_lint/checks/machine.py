"""`host-framework-without-gpu`, `host-devices-hidden` and `host-variable-harmful`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing


class Builds(NamedTuple):
    # By the GPU platform's major: the oldest GPU architecture that its builds run on.
    oldest_gpu: Mapping[int, int] = {}
    # What to install where there is no driver to go by.
    default: int | None = None
    # Shell patterns for the packages of a framework that has a rule of its own.
    but_not: tuple[str, ...] = ()

    def best_major(self, context: Context) -> int | None:
        assert context.host
        return context.host.setup.newest_major(self.oldest_gpu) or self.default


@check("framework-has-gpu", "machine")
def framework_has_gpu(context: Context, builds: Builds) -> Results:
    assert context.host
    subject, others = context.subject, context.host.gpu_frameworks
    if not subject.has_probe or subject.package(*builds.but_not):
        yield DoesNotApply()
        return
    yield Examined(1, "build")
    if subject.is_cpu_build:
        values = {
            "install": subject.how_to_install(builds.best_major(context)),
            "others": listing(others),
        }
        line = f"no label and no binary of {subject.title} is for a GPU"
        yield Hit(values, None, (line,), "beside" if others else "default")


def for_other_vendor(context: Context) -> Hit | None:
    """For a rule that finds no driver: the machine may just have another vendor's GPU."""
    assert context.host
    if not (other := context.host.other_gpu):
        return None
    install = replace(context.subject, gpu=other).how_to_install(None)
    line = (
        f"/dev and /sys show a GPU of {other.vendor}'s, and none of {context.subject.gpu.vendor}'s"
    )
    return Hit(
        {"vendor": other.vendor, "install": install},
        None,
        (line,),
        "other-vendor",
        fault_in="packages",
    )


@check("gpus-unmasked", "machine")
def gpus_unmasked(context: Context) -> Results:
    assert context.host
    yield Examined(1, "machine")
    yield from context.host.setup.hiding(context.host.variables)


@check("variables-harmless", "machine")
def variables_harmless(context: Context) -> Results:
    assert context.host
    machine, environment = context.host, context.environment
    yield Examined(1, "set of variables")
    lines: tuple[str, ...]
    for harm in machine.harms:
        setting = f"{harm.variable}={machine.variables[harm.variable]}"
        lines = (setting, *harm.evidence, f"the other results are those without {harm.variable}")
        yield Hit({"variable": harm.variable, "summary": harm.summary}, None, lines)
    if absent := [p for p in environment.preloaded if p[0] == "/" and not environment.tree.find(p)]:
        lines = (f"LD_PRELOAD={machine.variables['LD_PRELOAD']}",)
        yield Hit({"variable": "LD_PRELOAD", "path": listing(absent)}, None, lines, "absent")
    for root in environment.tool_roots:
        if root.via.kind == "variable" and not environment.tree.find(root.path):
            lines = (f"{root.via}={machine.variables[root.via.text]}",)
            yield Hit({"variable": root.via, "path": root.path}, None, lines, "absent")
