"""The device step: a product and a convolution on every GPU."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from recipe_lint.runtime.probe.gpus import Backend, device_tasks
from recipe_lint.runtime.probe.journal import Plan, Task

from .init import start_on_gpus
from .load import keep_out_of_home


def tasks(plan: Plan) -> Iterator[Task]:
    keep_out_of_home()
    return device_tasks(_TensorFlow(), plan)


class _TensorFlow(Backend):
    def start(self) -> list[str]:
        self.tf = tf = importlib.import_module("tensorflow")
        settings, gpus = tf.config.experimental, start_on_gpus(tf)
        # TF32 is too coarse for the comparison.
        settings.enable_tensor_float_32_execution(False)
        self.devices = tf.config.list_logical_devices("GPU")

        def convolution(image: Any, kernel: Any) -> Any:
            # TensorFlow has the channels last.
            image, kernel = tf.transpose(image, (0, 2, 3, 1)), tf.transpose(kernel, (2, 3, 1, 0))
            return tf.transpose(tf.nn.conv2d(image, kernel, 1, "VALID"), (0, 3, 1, 2))

        self.operations = {"matmul": tf.matmul, "convolution": convolution}
        return [settings.get_device_details(gpu).get("device_name", gpu.name) for gpu in gpus]

    def solve(self, operation: Callable[..., Any], arguments: Sequence[Any], gpu: int) -> Any:
        name = self.devices[gpu].name
        with self.tf.device(name):
            result = operation(*map(self.tf.constant, arguments))
        if not result.device.endswith(name):
            raise RuntimeError(f"it ran on {result.device} instead of {name}")
        return result.numpy()
