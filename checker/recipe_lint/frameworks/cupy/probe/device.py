"""The device step: every library on every GPU, and copies between them. CuPy needs no cuDNN."""

from __future__ import annotations

import importlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from recipe_lint.runtime.probe.gpus import Backend, device_tasks
from recipe_lint.runtime.probe.journal import Plan, Task

_NEEDS = {"matmul": "cuBLAS", "fft": "cuFFT", "cholesky": "cuSOLVER", "sparse": "cuSPARSE"}


def tasks(plan: Plan) -> Iterator[Task]:
    # A kernel from the user's cache would need no compiler.
    os.environ["CUPY_CACHE_DIR"] = tempfile.mkdtemp()
    return device_tasks(_CuPy(plan["optional"]), plan)


class _CuPy(Backend):
    between_gpus = ("copy",)

    def __init__(self, optional: Sequence[str]) -> None:
        self._optional = optional

    def start(self) -> list[str]:
        self.cupy = cupy = importlib.import_module("cupy")

        def sparse_product(data: Any, columns: Any, row_starts: Any, vector: Any) -> Any:
            sparse, size = importlib.import_module("cupyx.scipy.sparse"), len(vector)
            return sparse.csr_matrix((data, columns, row_starts), shape=(size, size)) @ vector

        operations = {
            "kernel": cupy.sin,
            "matmul": cupy.matmul,
            "fft": cupy.fft.fft,
            "cholesky": cupy.linalg.cholesky,
            "sparse": sparse_product,
        }
        self.operations = {
            n: f for n, f in operations.items() if _NEEDS.get(n) not in self._optional
        }
        runtime = cupy.cuda.runtime
        gpus = map(runtime.getDeviceProperties, range(runtime.getDeviceCount()))
        return [each["name"].decode() for each in gpus]

    def solve(self, operation: Callable[..., Any], arguments: Sequence[Any], gpu: int) -> Any:
        with self.cupy.cuda.Device(gpu):
            return self.cupy.asnumpy(operation(*map(self.cupy.asarray, arguments)))

    def copy(self, values: Any, source: int, target: int) -> Any:
        with self.cupy.cuda.Device(source) as device:
            on_source = -self.cupy.asarray(values)
            device.synchronize()
        with self.cupy.cuda.Device(target):
            return self.cupy.asnumpy(on_source.copy())
