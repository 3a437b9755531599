"""The load step: open everything that the GPU backend would, with no driver."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, UnknownApiError, known_api
from recipe_lint.vendors.nvidia.probe import cudnn

from . import xla


def tasks(plan: Plan) -> Iterator[Task]:
    yield Task("import:jaxlib", xla.xla_client, setup=True)
    yield Task("cpu", _compute_on_cpu)
    if plan["expects_plugin"]:
        yield Task("plugin", partial(xla.load_plugin, plan), setup=True)
    for module in plan["extensions"]:
        yield Task("import:" + module, partial(importlib.import_module, module))
    for getter in plan["version_getters"]:
        yield Task("version:" + getter, partial(_versions, plan["versions_module"], getter))
    for name, path in plan["libraries"].items():
        yield Task("open:" + name, partial(ctypes.CDLL, path))
    if plan["cudnn"]:
        yield from cudnn.part_tasks(plan["cudnn"])


def _compute_on_cpu() -> None:
    numpy = importlib.import_module("numpy")
    values = numpy.arange(8, dtype="float32")
    with known_api():
        client = xla.xla_client().make_cpu_client()
    xla.solve(client, xla.SINE, [values], numpy.sin(values))


def _versions(module: str, library: str) -> dict[str, Any]:
    versions = importlib.import_module(module)
    if not any(name.endswith("_get_version") for name in dir(versions)):
        raise UnknownApiError(f"{module} has no version getters")
    if not hasattr(versions, library + "_get_version"):
        return {}
    built = getattr(versions, library + "_build_version")()
    return {"built": built, "found": getattr(versions, library + "_get_version")()}
