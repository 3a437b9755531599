"""The load step: what PyTorch checks when it first uses a GPU, and an extension's operators."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.frameworks.generic.probe import load
from recipe_lint.runtime.probe.journal import Plan, Task, known_api, mapped_as, mapped_libraries
from recipe_lint.vendors.nvidia.probe import cudnn


def tasks(plan: Plan) -> Iterator[Task]:
    return load.tasks(plan, _own(plan))


def _own(plan: Plan) -> Iterator[Task]:
    if not plan["is_framework"]:
        yield Task("check:its operators", partial(_operators, plan))
    elif plan["uses_gpu"]:
        yield Task("check:its GPU kernels", _backend)
        yield Task("library:cuDNN", _cudnn_version)
        yield from cudnn.part_tasks(mapped_as("libcudnn") or plan["cudnn"])


def _has_kernel(operator: str, device: str) -> bool:
    core = importlib.import_module("torch")._C
    return bool(core._dispatch_has_kernel_for_dispatch_key(operator, device))


def _backend() -> None:
    with known_api():
        if not _has_kernel("aten::mm", "CUDA"):
            raise RuntimeError("importing torch registers no GPU kernel for aten::mm")


def _cudnn_version() -> dict[str, Any]:
    """PyTorch itself raises here for a cuDNN that is older than the one it was built with."""
    with known_api():
        version = importlib.import_module("torch").backends.cudnn.version()
    return {"shown": f"it accepts cuDNN {version}"} if version and mapped_as("libcudnn") else {}


def _operators(plan: Plan) -> dict[str, Any]:
    with known_api():
        names = importlib.import_module("torch")._C._dispatch_get_all_op_names()
        own = [name for name in names if name.partition("::")[0] in plan["namespaces"]]
        on_cpu = [name for name in own if _has_kernel(name, "CPU")]
        on_gpu = [name for name in own if _has_kernel(name, "CUDA")]
    # A library that the import has left for later may still register some.
    is_complete = set(plan["gpu_libraries"]) <= set(mapped_libraries())
    if plan["needs_gpu_kernels"] and is_complete and on_cpu and not on_gpu:
        raise RuntimeError(f"{on_cpu[0]} has a CPU kernel, and none of {len(own)} has a GPU kernel")
    return {"shown": f"{len(on_gpu)} of {len(own)} operators have a GPU kernel"} if own else {}
