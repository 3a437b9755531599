"""The device step: a product and a convolution on every GPU, with no fallback to the CPU."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.gpus import Backend, device_tasks
from recipe_lint.runtime.probe.journal import Plan, Task
from recipe_lint.vendors.nvidia.probe.driver import gpu_names

from .init import session_on
from .load import preloaded


def tasks(plan: Plan) -> Iterator[Task]:
    # TF32 is too coarse for the comparison, and older releases have no option against it.
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    return device_tasks(_OnnxRuntime(), plan)


class _OnnxRuntime(Backend):
    def start(self) -> list[str]:
        self.runtime = preloaded()
        self.operations = {"matmul": self._product, "convolution": partial(self._run, "Conv")}
        session_on(self.runtime, "MatMul", 0)
        return gpu_names()

    def solve(self, operation: Callable[..., Any], arguments: Sequence[Any], gpu: int) -> Any:
        return operation(*arguments, gpu)

    def _run(self, operator: str, a: Any, b: Any, gpu: int) -> Any:
        return session_on(self.runtime, operator, gpu).run(None, {"a": a, "b": b})[0]

    def _product(self, a: Any, b: Any, gpu: int) -> Any:
        """ONNX multiplies only real matrices, so each complex one is written as a larger one."""
        block = importlib.import_module("numpy").block
        left, right = block([[a.real, -a.imag], [a.imag, a.real]]), block([[b.real], [b.imag]])
        result = self._run("MatMul", left, right, gpu)
        return result[: len(a)] + 1j * result[len(a) :]
