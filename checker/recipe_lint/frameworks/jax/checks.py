"""`host-jax-without-cuda`, and JAX's own causes of `host-devices-hidden`."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.checks.machine import Builds, gpus_unmasked
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.rule import FaultPlace
from recipe_lint.runtime.host import NO_GPU_VISIBLE
from recipe_lint.support.text import listing, plural
from recipe_lint.support.versions import Versions, within
from recipe_lint.vendors.nvidia.setup import nvidia_setup

_MODULES = ("jax", "jaxlib")


@check("python-has-cuda-jax", "machine")
def python_has_cuda_jax(context: Context, builds: Builds) -> Results:
    assert context.host
    python, subject = context.host.python, context.subject
    if not subject.package("jaxlib", "jax-*", "python"):
        yield DoesNotApply()
        return
    values = {"python": python.path, "major": builds.best_major(context)}
    found = {name: path for name, path in python.modules.items() if name in _MODULES}
    lines = tuple(f"{name} is imported from {path}" for name, path in found.items())
    yield Examined(len(found), "module")
    if absent := [name for name in _MODULES if name not in found]:
        searched = f"it imports from {', '.join(python.folders)}"
        yield Hit(values | {"absent": listing(absent)}, None, (*lines, searched), "absent")
    elif not subject.framework:
        yield CannotTell(f"no installed package owns {python.modules['jaxlib']}")
    elif subject.is_cpu_build:
        yield Hit(values, None, (*lines, "jaxlib has no GPU backend, and there is no GPU plugin"))


class Visibility(NamedTuple):
    # The names under which jax knows the GPU platform.
    platforms: tuple[str, ...]
    # By a range of jax's versions: it skips CUDA unless one of these nodes exists.
    nodes: Mapping[Versions, tuple[str, ...]] = {}
    # The platforms that need no package of their own.
    built_in: tuple[str, ...] = ("cpu", "cuda")
    # Names in JAX_PLATFORMS that stand for several platforms, all of which then have to start.
    aliases: Mapping[str, tuple[str, ...]] = {}
    # By platform: patterns under site-packages for its package, where the plugin's name is no clue.
    provided_by: Mapping[str, tuple[str, ...]] = {}


@check("devices-visible", "machine")
def devices_visible(context: Context, visibility: Visibility) -> Results:
    assert context.host
    yield from gpus_unmasked(context)
    yield from _other_platform(context, visibility)
    if context.subject.gpu.is_default:
        yield from _nodes_absent(context, visibility.nodes)


def _other_platform(context: Context, visibility: Visibility) -> Iterator[Hit]:
    assert context.host
    for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        if not (value := context.host.variables.get(name)):
            continue
        # jax takes the list as it is written, and lowers only the older variable.
        is_list = name == "JAX_PLATFORMS"
        platforms = value.split(",") if is_list else [value.lower()]
        values, lines = (
            {
                "variable": name,
                "value": value,
                "first": platforms[0],
                "gpu": visibility.platforms[0],
            },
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
    setup = nvidia_setup(context.host)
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
