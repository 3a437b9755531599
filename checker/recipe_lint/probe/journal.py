"""A step is a list of named tasks, logged so that a crash or hang shows which one it was."""

from __future__ import annotations

import json
import os
import sys
import traceback
from typing import Any, Callable, Dict, Iterator, NamedTuple

Plan = Dict[str, Any]


class UnknownApiError(Exception):
    """This jaxlib or jax is not shaped as the probe expects, which is no fault of the package."""


class Task(NamedTuple):
    name: str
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
            state, details = _attempt(task)
            log(task=task.name, state=state, mapped=_mapped_libraries(), **details)
            if task.setup and state != "passed":
                break
        log(state="finished")


def _attempt(task: Task) -> tuple[str, dict[str, Any]]:
    try:
        return "passed", {"data": task.run() or {}}
    except UnknownApiError as error:
        return "unknown", {"error": str(error)}
    except Exception as error:
        traceback.print_exc()
        return "failed", {"error": f"{type(error).__name__}: {error}"[:4000]}


def _mapped_libraries() -> list[str]:
    if not os.path.exists("/proc/self/maps"):
        return []
    with open("/proc/self/maps", encoding="utf-8", errors="surrogateescape") as maps:
        rows = (line.rstrip("\n").split(None, 5) for line in maps)
        return sorted({row[5] for row in rows if len(row) == 6 and ".so" in row[5]})
