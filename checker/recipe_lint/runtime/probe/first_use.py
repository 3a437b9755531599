"""The tasks of the init step: what a user types first, whatever the framework."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .journal import Plan, Task, WrongResultError, known_api

_VALUES = [float(number) for number in range(1, 129)]


class FirstUse:
    """A framework on its first GPU, through its public API alone."""

    module: str
    # Those of the methods below, after `start`, that it has here.
    can: tuple[str, ...] = ("transfer", "launch")

    def start(self, framework: Any) -> None:
        """Raises if the framework would use the CPU instead."""
        raise NotImplementedError

    def transfer(self, values: list[float]) -> list[float]:
        """The values, after a copy to the GPU and back."""
        raise NotImplementedError

    def launch(self) -> None:
        """A kernel on what was transferred. Its result means nothing on a simulated GPU."""
        raise NotImplementedError


def first_use_tasks(use: FirstUse, plan: Plan) -> Iterator[Task]:
    """An extension is imported first, since that may be what keeps its framework from starting."""
    for name in [*plan["imports"], use.module]:
        yield Task(f"import:{name}", partial(importlib.import_module, name), setup=True)
    start = partial(use.start, importlib.import_module(use.module))
    yield Task("backend", partial(_call, start), setup=True)
    if "transfer" in use.can:
        yield Task("transfer", partial(_transfer, use), setup=True)
    if "launch" in use.can:
        yield Task("launch", partial(_call, use.launch))


def _call(function: Callable[[], Any]) -> Any:
    with known_api():
        return function()


def _transfer(use: FirstUse) -> None:
    back = _call(partial(use.transfer, _VALUES))
    if back != _VALUES:
        raise WrongResultError("other values came back", not any(back))
