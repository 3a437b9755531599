"""The init step: counting the GPUs, an array there and back, and a sine through NVRTC."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from typing import Any

from recipe_lint.runtime.probe.first_use import FirstUse, first_use_tasks
from recipe_lint.runtime.probe.journal import Plan, Task


def tasks(plan: Plan) -> Iterator[Task]:
    os.environ["CUPY_CACHE_DIR"] = tempfile.mkdtemp()
    return first_use_tasks(_CuPy(), plan)


class _CuPy(FirstUse):
    module = "cupy"

    def start(self, framework: Any) -> None:
        self.cupy = framework
        framework.cuda.runtime.getDeviceCount()

    def transfer(self, values: list[float]) -> list[float]:
        self.array = self.cupy.asarray(values)
        return list(self.array.get())

    def launch(self) -> None:
        self.cupy.sin(self.array).device.synchronize()
