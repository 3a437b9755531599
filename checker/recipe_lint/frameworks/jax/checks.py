"""What keeps JAX from this machine's GPU: a CPU-only build, a variable, or a device node."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from recipe_lint.checks import base
from recipe_lint.checks.base import NO_GPU_VISIBLE, CannotTell, Context, Examined, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.model.rule import FaultPlace
from recipe_lint.runtime.machine.facts import Machine
from recipe_lint.support.text import listing, plural
from recipe_lint.support.versions import Versions, within
from recipe_lint.vendors.nvidia.setup import nvidia_setup


class Builds(NamedTuple):
    # By CUDA major: the oldest GPU architecture that its builds run on.
    oldest_gpu: Mapping[int, int]
    # What to install where there is no driver to go by.
    default: int


@check("python-has-cuda-jax", Builds, "machine")
def python_has_cuda_jax(context: Context, builds: Builds) -> Results:
    assert context.machine
    python, subject = context.machine.python, context.subject
    values = {"python": python.path, "major": _best_major(context, builds)}
    lines = tuple(f"{name} is imported from {path}" for name, path in python.modules.items())
    yield Examined(len(python.modules), "module")
    if absent := [name for name in ("jax", "jaxlib") if name not in python.modules]:
        searched = f"it imports from {', '.join(python.folders)}"
        yield Hit(values | {"absent": listing(absent)}, None, (*lines, searched), "absent")
    elif not subject.framework:
        yield CannotTell(f"no installed package owns {python.modules['jaxlib']}")
    # A build that claims CUDA and lacks it is broken, which other rules explain.
    elif not subject.claims and not subject.backends and not subject.damaged:
        yield Hit(values, None, (*lines, "jaxlib has no GPU backend, and there is no CUDA plugin"))


def _best_major(context: Context, builds: Builds) -> int:
    driver = nvidia_setup(context.machine).driver
    if not driver.cuda or driver.is_stub:
        return builds.default
    fitting = (
        major
        for major, oldest in builds.oldest_gpu.items()
        if major <= driver.cuda[0] and all(gpu.arch >= oldest for gpu in driver.gpus if gpu.arch)
    )
    return max(fitting, default=builds.default)


class Visibility(NamedTuple):
    # The names under which jax knows the CUDA platform.
    platforms: tuple[str, ...]
    # By a range of jax's versions: it skips CUDA unless one of these nodes exists.
    nodes: Mapping[Versions, tuple[str, ...]]
    # The platforms that need no package of their own.
    built_in: tuple[str, ...] = ("cpu", "cuda")
    # Names in JAX_PLATFORMS that stand for several platforms, all of which then have to start.
    aliases: Mapping[str, tuple[str, ...]] = {}
    # By platform: patterns under site-packages for its package, where the plugin's name is no clue.
    provided_by: Mapping[str, tuple[str, ...]] = {}


@check("devices-visible", Visibility, "machine")
def devices_visible(context: Context, visibility: Visibility) -> Results:
    assert context.machine
    yield Examined(1, "machine")
    yield from _masked(context.machine)
    yield from _other_platform(context, visibility)
    yield from _nodes_absent(context, visibility.nodes)


def _masked(machine: Machine) -> Iterator[Hit]:
    value, driver = machine.variables.get("CUDA_VISIBLE_DEVICES"), nvidia_setup(machine).driver
    if value is None:
        return

    def may_exist(entry: str) -> bool:
        if index := re.match(r"\+?[0-9]{1,9}", entry):
            return not driver.total or int(index[0]) < driver.total
        return entry.startswith(("GPU-", "MIG-"))

    # The driver reads the list up to its first entry that names no GPU.
    entries = [entry.strip() for entry in value.rstrip(",").split(",")]
    valid = list(takewhile(may_exist, entries))
    lines = [f"CUDA_VISIBLE_DEVICES={value}"]
    if driver.total:
        lines.append(f"without it the driver sees {plural(driver.total, 'GPU')}")
    if driver.hidden or not valid:
        case = "default" if value.strip() else "empty"
        yield Hit({"value": value}, None, tuple(lines), case, (NO_GPU_VISIBLE,))
    elif len(valid) < len(entries):
        yield Hit({"value": value, "entry": entries[len(valid)]}, None, tuple(lines), "cut-short")


def _other_platform(context: Context, visibility: Visibility) -> Iterator[Hit]:
    assert context.machine
    for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        if not (value := context.machine.variables.get(name)):
            continue
        # jax takes the list as it is written, and lowers only the older variable.
        is_list = name == "JAX_PLATFORMS"
        platforms = value.split(",") if is_list else [value.lower()]
        values, lines = (
            {"variable": name, "value": value, "first": platforms[0]},
            (f"{name}={value}",),
        )
        failing = list(_cannot_start(platforms, visibility, context)) if is_list else []
        if set(platforms).isdisjoint(visibility.platforms):
            yield Hit(values, None, lines, "platform")
        elif failing:
            yield Hit(values | {"entry": failing[0]}, None, lines, "platform-raises")
        elif platforms[0] not in visibility.platforms:
            yield Hit(values, None, lines, "platform-order")


def _cannot_start(entries: list[str], visibility: Visibility, context: Context) -> Iterator[str]:
    """jax starts every platform of the list, and raises at the first that it cannot."""
    for entry in entries:
        for name in visibility.aliases.get(entry, (entry,)):
            patterns = visibility.provided_by.get(name, (f"jax_plugins/*{name}*",))
            is_provided = name.isalnum() and any(map(context.source.in_site, patterns))
            if name not in visibility.built_in and not is_provided:
                yield repr(name) if name == entry else f"{name!r}, which {entry!r} includes,"


def _nodes_absent(context: Context, tested: Mapping[Versions, tuple[str, ...]]) -> Iterator[Hit]:
    setup = nvidia_setup(context.machine)
    present = setup.kernel.nodes
    jax = next((package for package in context.source.packages if package.key == "jax"), None)
    if not jax or not setup.gpus:
        return
    for versions, nodes in tested.items():
        if within(jax.version, versions) and present.keys().isdisjoint(nodes):
            seen = f"the driver sees {plural(len(setup.gpus), 'GPU')}"
            lines = seen, f"device nodes: {', '.join(present) or 'none'}"
            values = {"jax": jax, "nodes": " or ".join(nodes)}
            newer_would_do = any(node in present for each in tested.values() for node in each)
            case = "old-jax" if newer_would_do else "no-nodes"
            place: FaultPlace = "packages" if present else "machine"
            yield Hit(values, None, lines, case, (NO_GPU_VISIBLE, jax.key), fault_in=place)


@check("variables-harmless", base.NoParameters, "machine")
def variables_harmless(context: Context, _: base.NoParameters) -> Results:
    assert context.machine
    machine, environment = context.machine, context.environment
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
