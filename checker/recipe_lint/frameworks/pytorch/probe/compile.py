"""The compile step: PyTorch builds some of its kernels with NVRTC when they are first used."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Iterator
from functools import partial

from recipe_lint.runtime.probe.journal import Plan, Task, mapped_as
from recipe_lint.vendors.nvidia.probe import nvrtc


def tasks(plan: Plan) -> Iterator[Task]:
    # NVRTC finds its builtins only because the import has loaded them.
    yield Task("import:torch", partial(importlib.import_module, "torch"), setup=True)
    path = mapped_as("libnvrtc") or plan["nvrtc"]
    yield Task("library:NVRTC", partial(ctypes.CDLL, path), setup=True)
    for arch in plan["archs"]:
        yield Task(f"compile:sm_{arch}", partial(nvrtc.compile_sine, path, arch))
