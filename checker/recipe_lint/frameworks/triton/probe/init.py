"""The init step: Triton builds its C helper, and with PyTorch it launches a kernel."""

from __future__ import annotations

import importlib
import os
import tempfile
from collections.abc import Iterator
from typing import Any

from recipe_lint.frameworks.pytorch.probe.init import Torch
from recipe_lint.runtime.probe.first_use import FirstUse, first_use_tasks
from recipe_lint.runtime.probe.journal import Plan, Task

from .compile import sine_kernel


def tasks(plan: Plan) -> Iterator[Task]:
    os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
    return first_use_tasks(_WithTorch() if plan["has_torch"] else _Alone(), plan)


def _build_helper() -> None:
    importlib.import_module("triton.backends.nvidia.driver").CudaUtils()


class _Alone(FirstUse):
    module, can = "triton", ()

    def start(self, framework: Any) -> None:
        _build_helper()


class _WithTorch(Torch):
    module = "triton"

    def start(self, framework: Any) -> None:
        super().start(importlib.import_module("torch"))
        _build_helper()

    def launch(self) -> None:
        sine_kernel()[(1,)](self.tensor)
