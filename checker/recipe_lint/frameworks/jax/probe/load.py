"""The load step: open everything that the GPU backend would, with no driver."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, UnknownApiError

from . import xla

# cuDNN 9's parts, then cuDNN 8's. Each of these aborts the process if its part is absent.
_CUDNN_PARTS = ("Graph", "Ops", "Cnn", "Adv") + tuple(  # noqa: RUF005
    part + use for part in ("Ops", "Cnn", "Adv") for use in ("Infer", "Train")
)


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
        for part in _CUDNN_PARTS:
            yield Task("cudnn:" + part, partial(_check_cudnn_part, plan["cudnn"], part))


def _compute_on_cpu() -> None:
    numpy = importlib.import_module("numpy")
    values = numpy.arange(8, dtype="float32")
    with xla.known_api():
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


def _check_cudnn_part(path: str, part: str) -> None:
    check = getattr(ctypes.CDLL(path), f"cudnn{part}VersionCheck", None)
    status = check() if check else 0
    if status:
        raise RuntimeError(f"cudnn{part}VersionCheck returned {status}")
