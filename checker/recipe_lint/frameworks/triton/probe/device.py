"""The device step: the compile step's kernel, on PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from recipe_lint.frameworks.pytorch.probe.device import Torch
from recipe_lint.runtime.probe.gpus import device_tasks
from recipe_lint.runtime.probe.journal import Plan, Task

from .compile import import_triton, sine_kernel


def tasks(plan: Plan) -> Iterator[Task]:
    return device_tasks(_Triton(), plan)


class _Triton(Torch):
    between_gpus = ()

    def start(self) -> list[str]:
        names = super().start()
        import_triton()
        self.operations = {"kernel": _sine}
        return names


def _sine(vector: Any) -> Any:
    sine_kernel()[(1,)](vector)
    return vector
