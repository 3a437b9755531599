"""The tasks of a device step, which are the same whatever framework solves them."""

from __future__ import annotations

import importlib
import importlib.util
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from .journal import Plan, Task, known_api
from .problems import Problem, compare, problems


class Backend:
    """A framework on the GPUs, which are given by their numbers. Results are NumPy arrays."""

    # Each takes and gives the framework's own arrays. The keys are those of `problems`.
    operations: Mapping[str, Callable[..., Any]]
    # Those of the methods `copy` and `add_up` that it has.
    between_gpus: tuple[str, ...] = ()

    def start(self) -> list[str]:
        """The names of the GPUs. Raises if the framework would use the CPU instead."""
        raise NotImplementedError

    def solve(self, operation: Callable[..., Any], arguments: Sequence[Any], gpu: int) -> Any:
        raise NotImplementedError

    def copy(self, values: Any, source: int, target: int) -> Any:
        """-values, computed on one GPU and read from the other."""
        raise NotImplementedError

    def add_up(self, rows: Any, gpus: Sequence[int]) -> list[Any]:
        """With a row on each GPU: the sum, as each of them has it."""
        raise NotImplementedError


def device_tasks(backend: Backend, plan: Plan) -> Iterator[Task]:
    names: list[str] = []

    def start() -> dict[str, Any]:
        names.extend(backend.start())
        return {"devices": names}

    yield Task("backend", start, setup=True)
    gpus, cases = range(len(names)), problems()
    for gpu in gpus:
        for name, operation in backend.operations.items():
            yield Task(f"{name}:{gpu}", partial(_solve, backend, operation, cases[name], gpu))
    copies, adds = (method in backend.between_gpus for method in ("copy", "add_up"))
    for first, second in itertools.permutations(gpus, 2):
        if copies:
            yield Task(f"copy:{first},{second}", partial(_copy, backend.copy, first, second))
        if adds and first < second and plan.get("collective_per_pair"):
            yield _collective(f"{first},{second}", backend, (first, second))
    if adds and len(gpus) > 1:
        yield _collective("all", backend, gpus)


def _collective(name: str, backend: Backend, gpus: Sequence[int]) -> Task:
    return Task(f"collective:{name}", partial(_add_up, backend.add_up, gpus), needs_sockets=True)


def _solve(backend: Backend, operation: Callable[..., Any], problem: Problem, gpu: int) -> None:
    with known_api():
        result = backend.solve(operation, problem.arguments, gpu)
    compare(result, problem.answer)


def _counting(size: int) -> Any:
    return importlib.import_module("numpy").arange(1, 1 + size, dtype="float32")


def _copy(copy: Callable[..., Any], source: int, target: int) -> None:
    # A computed array has no copy on the host that could stand in for the transfer.
    values = _counting(1 << 18)
    with known_api():
        result = copy(values, source, target)
    compare(result, -values)


def _add_up(add_up: Callable[..., Any], gpus: Sequence[int]) -> None:
    rows = _counting(len(gpus) * 1024).reshape(len(gpus), -1)
    with known_api():
        totals = add_up(rows, gpus)
    for total in totals:
        compare(total, rows.sum(0))
