"""The compile step through jax, which has its own say in the ptxas and libdevice that XLA takes."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, UnknownApiError, known_api

from . import xla


def tasks(plan: Plan) -> Iterator[Task]:
    for arch in plan["archs"]:
        yield Task(f"compile:sm_{arch}", partial(_compile_sine, arch))


def _compile_sine(arch: int) -> None:
    try:
        jax, numpy = importlib.import_module("jax"), importlib.import_module("numpy")
        device = described_gpu(arch)
    except Exception as error:
        # Nothing has been compiled yet. What is wrong with jax is for the load step to say.
        raise UnknownApiError(f"{type(error).__name__}: {error}"[:300]) from error
    with known_api():
        # A sine is a call into libdevice.
        compiled(jax.numpy.sin, [numpy.zeros(8, "float32")], device)


def described_gpu(arch: int) -> Any:
    importlib.import_module("jax").devices()  # This registers the plugin.
    topologies = importlib.import_module("jax.experimental.topologies")
    description = {"target_config": xla.gpu_description(arch), "topology": "1x1x1"}
    return topologies.get_topology_desc("probe", "cuda", **description).devices[0]


def compiled(function: Callable[..., Any], arguments: Sequence[Any], device: Any) -> Any:
    jax = importlib.import_module("jax")
    place = jax.sharding.SingleDeviceSharding(device)
    shapes = [jax.ShapeDtypeStruct(each.shape, each.dtype, sharding=place) for each in arguments]
    return jax.jit(function).lower(*shapes).compile()
