"""A step is a list of named tasks, logged so that a crash or hang shows which one it was."""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, Dict, NamedTuple

from .suspects import suspects

Plan = Dict[str, Any]
# The exit status of a process for one task. A library that calls exit() could give zero too.
FINISHED = 97
# The last state of a process that leaves the remaining tasks to one that may open sockets.
NEEDS_SOCKETS = "needs sockets"


class UnknownApiError(Exception):
    """The framework's API is not as the probe expects, which is no fault of the package."""


@contextlib.contextmanager
def known_api() -> Iterator[None]:
    """Errors of these types mean that a name or a signature has changed."""
    try:
        yield
    except (AttributeError, TypeError) as error:
        raise UnknownApiError(f"{type(error).__name__}: {error}"[:300]) from error


class WrongResultError(Exception):
    """Raised with what is wrong, and whether the result is all zeros."""


class Task(NamedTuple):
    name: str
    # If it returns a dict, that is reported.
    run: Callable[[], Any]
    # The tasks after it build on it: it is repeated after a restart, and its failure ends the step.
    setup: bool = False
    # It runs in a fork, so that what it loads cannot clash with what later tasks load.
    apart: bool = False
    needs_sockets: bool = False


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
            if task.needs_sockets and not plan["has_sockets"]:
                log(state=NEEDS_SOCKETS)
                return
            log(task=task.name, state="started", setup=task.setup)
            if task.apart and (child := os.fork()):
                _share_fate(child)
                continue
            result = _attempt(task)
            log(task=task.name, state="ended", result=result, mapped=mapped_libraries())
            if task.apart:
                os._exit(FINISHED)
            if task.setup and result["outcome"] != "ok":
                break
        log(state="finished")


def _share_fate(child: int) -> None:
    """If the fork dies, this process ends in the same way, for the launcher to see."""
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status):
        faulthandler.disable()
        os.kill(os.getpid(), os.WTERMSIG(status))
    if os.WEXITSTATUS(status) != FINISHED:
        os._exit(os.WEXITSTATUS(status))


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
        text = f"{name}: {error}"[:4000]
        # A wrapper such as PyTorch's load_library keeps the loader's words only in the cause.
        if isinstance(cause := error.__cause__, (OSError, ImportError)) and str(cause) not in text:
            text += f"\ncaused by {type(cause).__name__}: {cause}"[:4000]
        result = {"outcome": "error", "exception": name, "error": text}
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        return {**result, "suspects": suspects(error), "absent_module": absent}


def mapped_libraries() -> list[str]:
    if not os.path.exists("/proc/self/maps"):
        return []
    with open("/proc/self/maps", encoding="utf-8", errors="surrogateescape") as maps:
        rows = (line.rstrip("\n").split(None, 5) for line in maps)
        return sorted({row[5] for row in rows if len(row) == 6 and ".so" in row[5]})


def mapped_as(stem: str) -> str | None:
    """The file of a loaded library, such as "libfoo"."""
    return next(
        (p for p in mapped_libraries() if os.path.basename(p).startswith(f"{stem}.so")), None
    )


def printed_by(function: Callable[[], Any]) -> tuple[Any, str]:
    """Its result, and what it writes to standard error, which the launcher has made a file."""
    start = os.fstat(2).st_size
    result = function()
    with open("/proc/self/fd/2", encoding="utf-8", errors="replace") as output:
        output.seek(start)
        return result, output.read()
