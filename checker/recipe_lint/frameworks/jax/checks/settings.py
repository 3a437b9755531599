"""Variables and device nodes that keep JAX from a GPU, or break it."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from recipe_lint.checks.base import Context, Hit, NoParameters, Results, check
from recipe_lint.support.text import listing, plural
from recipe_lint.support.versions import within

if TYPE_CHECKING:
    from recipe_lint.runtime.machine.facts import Host

# In `Hit.about`: no probe can get at a GPU either.
BLOCKS_PROBE = "visible GPUs"


class Visibility(NamedTuple):
    # The names under which jax knows the CUDA platform.
    platforms: tuple[str, ...]
    # By a range of jax's versions: it skips CUDA unless one of these nodes exists.
    nodes: Mapping[str, tuple[str, ...]]


@check("devices-visible", Visibility, "host")
def devices_visible(context: Context, visibility: Visibility) -> Results:
    assert context.host
    yield from _masked(context.host)
    yield from _other_platform(context.host.variables, visibility.platforms)
    yield from _nodes_absent(context, visibility.nodes)


def _masked(host: "Host") -> Iterator[Hit]:
    value, driver = host.variables.get("CUDA_VISIBLE_DEVICES"), host.driver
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
        yield Hit({"value": value}, None, tuple(lines), case, (BLOCKS_PROBE,))
    elif len(valid) < len(entries):
        yield Hit({"value": value, "entry": entries[len(valid)]}, None, tuple(lines), "cut-short")


def _other_platform(variables: Mapping[str, str], cuda: tuple[str, ...]) -> Iterator[Hit]:
    for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        value = variables.get(name, "")
        # jax takes the list as it is written, and lowers only the older variable.
        platforms = value.split(",") if name == "JAX_PLATFORMS" else [value.lower()]
        if value and platforms[0] not in cuda:
            case = "platform" if set(platforms).isdisjoint(cuda) else "platform-order"
            values = {"variable": name, "value": value, "first": platforms[0]}
            yield Hit(values, None, (f"{name}={value}",), case)


def _nodes_absent(context: Context, tested: Mapping[str, tuple[str, ...]]) -> Iterator[Hit]:
    assert context.host
    present = context.host.machine.nodes
    jax = next((package for package in context.source.packages if package.key == "jax"), None)
    if not jax or not context.host.driver.gpus:
        return
    for versions, nodes in tested.items():
        if within(jax.version, versions) and present.keys().isdisjoint(nodes):
            lines = (
                f"the driver sees {plural(len(context.host.driver.gpus), 'GPU')}",
                f"device nodes: {', '.join(present) or 'none'}",
            )
            values = {"jax": jax, "nodes": " or ".join(nodes)}
            newer_would_do = any(node in present for each in tested.values() for node in each)
            case = "old-jax" if newer_would_do else "no-nodes"
            yield Hit(values, None, lines, case, (BLOCKS_PROBE, jax.key))


@check("variables-harmless", NoParameters, "host")
def variables_harmless(context: Context, _: NoParameters) -> Results:
    assert context.host
    host, environment = context.host, context.environment
    lines: tuple[str, ...]
    for harm in host.harms:
        lines = (
            f"{harm.variable}={host.variables[harm.variable]}",
            *harm.evidence,
            f"the other results are those without {harm.variable}",
        )
        yield Hit({"variable": harm.variable, "summary": harm.summary}, None, lines)
    if absent := [p for p in environment.preloaded if p[0] == "/" and not environment.tree.find(p)]:
        lines = (f"LD_PRELOAD={host.variables['LD_PRELOAD']}",)
        yield Hit({"variable": "LD_PRELOAD", "path": listing(absent)}, None, lines, "absent")
    for root in environment.tool_roots:
        if root.via in host.variables and not environment.tree.find(root.path):
            lines = (f"{root.via}={host.variables[root.via]}",)
            yield Hit({"variable": root.via, "path": root.path}, None, lines, "absent")
