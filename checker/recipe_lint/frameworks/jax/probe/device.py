"""The device step, with jax: every library on every GPU, then the GPUs together."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from recipe_lint.runtime.probe.gpus import Backend, device_tasks
from recipe_lint.runtime.probe.journal import Plan, Task

from . import xla


def tasks(plan: Plan) -> Iterator[Task]:
    return device_tasks(_Jax(), plan)


class _Jax(Backend):
    between_gpus = ("copy", "add_up")

    def start(self) -> list[str]:
        self.jax = jax = importlib.import_module("jax")
        xla.start_on_gpu(jax)
        self.devices, self.operations = jax.local_devices(), functions(jax)
        return [device.device_kind for device in self.devices]

    def solve(self, operation: Callable[..., Any], arguments: Sequence[Any], gpu: int) -> Any:
        device = self.devices[gpu]
        result = self.jax.jit(operation)(*self.jax.device_put(arguments, device))
        if result.devices() != {device}:
            raise RuntimeError(f"it ran on {result.devices()} instead of {device}")
        return result

    def copy(self, values: Any, source: int, target: int) -> Any:
        on_source = -self.jax.device_put(values, self.devices[source])
        return self.jax.device_put(on_source, self.devices[target])

    def add_up(self, rows: Any, gpus: Sequence[int]) -> list[Any]:
        jax, devices = self.jax, [self.devices[gpu] for gpu in gpus]
        mesh = jax.sharding.Mesh(importlib.import_module("numpy").array(devices), ("gpus",))
        split = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("gpus"))
        whole = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
        total = jax.jit(lambda x: x.sum(0), out_shardings=whole)(jax.device_put(rows, split))
        return [shard.data for shard in total.addressable_shards]


def _import_sparse() -> Any:
    """jax 0.12.2 no longer depends on SciPy, which this package imports for its solvers alone."""
    if importlib.util.find_spec("scipy") is None:
        solvers = "jax.experimental.sparse.linalg"
        sys.modules.setdefault(solvers, ModuleType(solvers))
    return importlib.import_module("jax.experimental.sparse")


def functions(jax: Any) -> dict[str, Callable[..., Any]]:
    def sparse_product(data: Any, columns: Any, row_starts: Any, vector: Any) -> Any:
        sparse = _import_sparse()
        matrix = sparse.CSR((data, columns, row_starts), shape=(vector.size, vector.size))
        return sparse.csr_matvec(matrix, vector)

    return {
        "kernel": lambda x: jax.numpy.sin(x),
        "matmul": lambda a, b: jax.numpy.matmul(a, b, precision="highest"),
        "fft": lambda x: jax.numpy.fft.fft(x),
        "cholesky": lambda a: jax.numpy.linalg.cholesky(a),
        "sparse": sparse_product,
        "convolution": lambda x, k: jax.lax.conv(x, k, (1, 1), "VALID", precision="highest"),
    }
