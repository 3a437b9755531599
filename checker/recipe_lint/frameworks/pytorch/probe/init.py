"""The init step: `torch.cuda.is_available()`, a tensor there and back, and a sine."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from recipe_lint.runtime.probe.first_use import FirstUse, first_use_tasks
from recipe_lint.runtime.probe.journal import Plan, Task


def tasks(plan: Plan) -> Iterator[Task]:
    return first_use_tasks(Torch(), plan)


class Torch(FirstUse):
    module = "torch"

    def start(self, framework: Any) -> None:
        self.torch = framework
        # This raises the cause, where the question that users ask only says no.
        framework.cuda.init()
        if not framework.cuda.is_available():
            raise RuntimeError("torch.cuda.is_available() is false")

    def transfer(self, values: list[float]) -> list[float]:
        self.tensor = self.torch.tensor(values).cuda()
        return list(self.tensor.cpu().tolist())

    def launch(self) -> None:
        self.torch.sin(self.tensor)
        self.torch.cuda.synchronize()
