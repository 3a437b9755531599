"""The init step: listing the GPUs, a tensor there and back, and a sum."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from recipe_lint.runtime.probe.first_use import FirstUse, first_use_tasks
from recipe_lint.runtime.probe.journal import Plan, Task

from .load import keep_out_of_home


def tasks(plan: Plan) -> Iterator[Task]:
    keep_out_of_home()
    return first_use_tasks(_TensorFlow(), plan)


def start_on_gpus(tf: Any) -> Any:
    if not (gpus := tf.config.list_physical_devices("GPU")):
        raise RuntimeError("TensorFlow lists no GPU, and falls back to the CPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    tf.config.set_soft_device_placement(False)
    return gpus


class _TensorFlow(FirstUse):
    module = "tensorflow"

    def start(self, framework: Any) -> None:
        self.tf = framework
        start_on_gpus(framework)

    def transfer(self, values: list[float]) -> list[float]:
        with self.tf.device("GPU:0"):
            self.tensor = self.tf.identity(self.tf.constant(values))
        return list(self.tensor.numpy())

    def launch(self) -> None:
        with self.tf.device("GPU:0"):
            self.tf.add(self.tensor, self.tensor).numpy()
