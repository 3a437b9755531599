"""The init step: `jax.devices()`, an array there and back, and a jitted sine."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any

from recipe_lint.runtime.probe.first_use import FirstUse, first_use_tasks
from recipe_lint.runtime.probe.journal import Plan, Task

from . import xla


def tasks(plan: Plan) -> Iterator[Task]:
    return first_use_tasks(_Jax(), plan)


class _Jax(FirstUse):
    module = "jax"

    def start(self, framework: Any) -> None:
        self.jax = framework
        xla.start_on_gpu(framework)

    def transfer(self, values: list[float]) -> list[float]:
        numpy = importlib.import_module("numpy")
        self.array = self.jax.device_put(numpy.array(values, "float32"), self.jax.devices()[0])
        return list(numpy.asarray(self.array))

    def launch(self) -> None:
        self.jax.jit(self.jax.numpy.sin)(self.array).block_until_ready()
