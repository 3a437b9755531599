"""The device step, with jax: every library on every GPU, then the GPUs together."""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task
from recipe_lint.runtime.probe.problems import Problem, compare, problems

from . import xla


def tasks(plan: Plan) -> Iterator[Task]:
    devices: list[Any] = []
    yield Task("backend", partial(_start_backend, devices), setup=True)
    jax = importlib.import_module("jax")
    cases = problems()
    for index, device in enumerate(devices):
        for name, function in functions(jax).items():
            yield Task(f"{name}:{index}", partial(_solve, jax, function, cases[name], device))
    for first, second in itertools.permutations(range(len(devices)), 2):
        pair = devices[first], devices[second]
        yield Task(f"copy:{first},{second}", partial(_copy, jax, *pair))
        if first < second and plan.get("collective_per_pair"):
            yield Task(f"collective:{first},{second}", partial(_sum_across, jax, pair))
    if len(devices) > 1:
        yield Task("collective:all", partial(_sum_across, jax, devices))


def _start_backend(devices: list[Any]) -> dict[str, Any]:
    jax = importlib.import_module("jax")
    logged = xla.logged_errors()
    try:
        backend = jax.default_backend()
        if backend not in ("gpu", "cuda"):
            raise RuntimeError(f"jax fell back to its {backend} backend")
    except Exception as error:
        # What jax raises here is only the consequence, and may have no words at all.
        if logged:
            raise logged[0] from error
        if isinstance(error, AssertionError):
            raise RuntimeError("jax started no backend: it finds no GPU's device node") from error
        raise
    devices.extend(jax.local_devices())
    return {"devices": [device.device_kind for device in devices]}


def functions(jax: Any) -> dict[str, Callable[..., Any]]:
    def sparse_product(data: Any, columns: Any, row_starts: Any, vector: Any) -> Any:
        sparse = importlib.import_module("jax.experimental.sparse")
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


def _solve(jax: Any, function: Callable[..., Any], problem: Problem, device: Any) -> None:
    with xla.known_api():
        result = jax.jit(function)(*jax.device_put(problem.arguments, device))
        if result.devices() != {device}:
            raise RuntimeError(f"it ran on {result.devices()} instead of {device}")
    compare(result, problem.answer)


def _copy(jax: Any, source: Any, target: Any) -> None:
    values = importlib.import_module("numpy").arange(1, 1 + (1 << 18), dtype="float32")
    # A computed array has no copy on the host that could stand in for the transfer.
    on_source = -jax.device_put(values, source)
    compare(jax.device_put(on_source, target), -values)


def _sum_across(jax: Any, devices: Sequence[Any]) -> None:
    numpy = importlib.import_module("numpy")
    values = numpy.arange(1, 1 + len(devices) * 1024, dtype="float32").reshape(len(devices), -1)
    with xla.known_api():
        mesh = jax.sharding.Mesh(numpy.array(devices), ("gpus",))
        split = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("gpus"))
        whole = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
        total = jax.jit(lambda x: x.sum(0), out_shardings=whole)(jax.device_put(values, split))
    for shard in total.addressable_shards:
        compare(shard.data, values.sum(0))
