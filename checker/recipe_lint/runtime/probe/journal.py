"""A step is a list of named tasks, logged so that a crash or hang shows which one it was."""

from __future__ import annotations

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .suspects import suspects

Plan = dict[str, Any]


class UnknownApiError(Exception):
    """The framework's API is not as the probe expects, which is no fault of the package."""


class WrongResultError(Exception):
    """Raised with what is wrong, and whether the result is all zeros."""


class Task(NamedTuple):
    name: str
    # If it returns a dict, that is reported.
    run: Callable[[], Any]
    # The tasks after it build on it: it is repeated after a restart, and its failure ends the step.
    setup: bool = False


def run_tasks(tasks: Iterator[Task], plan: Plan) -> None:
    with open(plan["journal"], "a", encoding="ascii") as journal:

        def log(**event: Any) -> None:
            sys.stdout.flush()
            sys.stderr.flush()
            journal.write(json.dumps({**event, "output_size": os.fstat(2).st_size}) + "\n")
            journal.flush()

        for task in tasks:
            if task.name in plan["done"] and not task.setup:
                continue
            log(task=task.name, state="started", setup=task.setup)
            result = _attempt(task)
            log(task=task.name, state="ended", result=result, mapped=_mapped_libraries())
            if task.setup and result["outcome"] != "ok":
                break
        log(state="finished")


def _attempt(task: Task) -> dict[str, Any]:
    try:
        data = task.run()
        return {"outcome": "ok", "data": data if isinstance(data, dict) else {}}
    except UnknownApiError as error:
        return {"outcome": "not tried", "error": str(error)}
    except WrongResultError as error:
        problem, is_zeros = error.args
        return {"outcome": "zeros" if is_zeros else "wrong", "error": f"wrong result: {problem}"}
    except Exception as error:
        traceback.print_exc()
        name = type(error).__name__
        result = {"outcome": "error", "exception": name, "error": f"{name}: {error}"[:4000]}
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        return {**result, "suspects": suspects(error), "absent_module": absent}


def _mapped_libraries() -> list[str]:
    if not os.path.exists("/proc/self/maps"):
        return []
    with open("/proc/self/maps", encoding="utf-8", errors="surrogateescape") as maps:
        rows = (line.rstrip("\n").split(None, 5) for line in maps)
        return sorted({row[5] for row in rows if len(row) == 6 and ".so" in row[5]})
