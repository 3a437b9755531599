"""The load step: the CUDA provider, opened by the core. That it is listed proves nothing."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.frameworks.generic.probe import load
from recipe_lint.runtime.probe.journal import Plan, Task, mapped_as, printed_by
from recipe_lint.vendors.nvidia.probe import cudnn

from .models import model

PROVIDER = "CUDAExecutionProvider"


def tasks(plan: Plan) -> Iterator[Task]:
    return load.tasks(plan, _own(plan) if plan["uses_gpu"] else ())


def _own(plan: Plan) -> Iterator[Task]:
    if plan["tries_alone"]:
        yield Task("alone", partial(_open_provider, plan["stubs"]), apart=True)
    yield Task("check:preload_dlls()", preloaded, setup=True)
    yield Task("check:the CUDA provider", partial(_open_provider, plan["stubs"]), apart=True)
    yield from cudnn.part_tasks(mapped_as("libcudnn") or plan["cudnn"])


def preloaded() -> Any:
    """The module, after the call that its users are told to make for NVIDIA's wheels."""
    runtime = importlib.import_module("onnxruntime")
    getattr(runtime, "preload_dlls", lambda: None)()
    return runtime


def _open_provider(stubs: list[str]) -> dict[str, Any]:
    runtime = importlib.import_module("onnxruntime")
    for stub in stubs:
        ctypes.CDLL(stub)
    if PROVIDER not in runtime.get_available_providers():
        raise RuntimeError(f"this build does not list {PROVIDER}")

    def start() -> None:
        # With no GPU it fails, or falls back to the CPU, but only after opening the provider.
        with contextlib.suppress(Exception):
            runtime.InferenceSession(model("MatMul"), providers=[PROVIDER])

    _, log = printed_by(start)
    if not mapped_as("libonnxruntime_providers_cuda"):
        raise OSError("\n".join(re.findall(r"with error: ([^\x1b\n]+)", log)) or log)
    how = ", after preload_dlls()" if hasattr(runtime, "preload_dlls") else ""
    return {"shown": f"its core opens the CUDA provider{how}"}
