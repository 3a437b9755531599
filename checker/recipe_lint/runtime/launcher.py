"""Starting the probe under the target's Python, and reading its journal."""

import json
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from recipe_lint.support import limits
from recipe_lint.support.processes import Ending, run_child, tail

_PROBE = "recipe_lint_probe"
_MOST_HANGS = 3
_LARGEST_OUTPUT = 256 * limits.MIB


class TaskResult(NamedTuple):
    name: str
    # "died": the process crashed or hung in it. "unknown": the probe does not know this API.
    state: Literal["passed", "failed", "died", "unknown"]
    error: str = ""
    data: Mapping[str, Any] = {}
    # What it printed. The first task of a process also has the output of starting up.
    output: str = ""
    # The shared libraries that were mapped afterwards, by real path.
    mapped: frozenset[str] = frozenset()


class ProbeRun(NamedTuple):
    tasks: tuple[TaskResult, ...]
    output: str

    @property
    def mapped(self) -> set[str]:
        return {path for task in self.tasks for path in task.mapped}


class Launcher:
    def __init__(self, python: str, scratch: Path, timeout: float) -> None:
        """`timeout` is in seconds, for each task."""
        self._python = python
        self._timeout = timeout
        self._folder = scratch / "probe"
        self._log = self._folder / "output"
        shutil.copytree(
            Path(__file__).parent.parent / "probe",
            self._folder / _PROBE,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
        )
        (self._folder / _PROBE).chmod(0o700)

    def run(self, step: str, plan: Mapping[str, Any], variables: Mapping[str, str]) -> ProbeRun:
        """Run one module of the probe. After a crash or hang, a new process does the rest."""
        results: dict[str, TaskResult] = {}
        outputs, hangs = [], 0
        while True:
            events, ending = self._attempt({**plan, "step": step, "done": list(results)}, variables)
            done_before, printed = len(results), 0
            for event in filter(lambda event: "mapped" in event, events):
                outputs.append(tail(self._log, start=printed, end=event["output_size"]))
                printed = event["output_size"]
                results[event["task"]] = _ended_task(event, outputs[-1])
            outputs.append(tail(self._log, start=printed))
            last = events[-1] if events else {"state": "absent"}
            if last["state"] == "finished":
                break
            name = last["task"] if last["state"] == "started" else "python"
            results[name] = TaskResult(name, "died", str(ending), {}, outputs[-1])
            hangs += ending.status is None
            is_stuck = last.get("setup", True) or len(results) == done_before
            if is_stuck or ending.survivor or hangs >= plan.get("most_hangs", _MOST_HANGS):
                break
        return ProbeRun(tuple(results.values()), "\n".join(outputs))

    def _attempt(
        self, plan: Mapping[str, Any], variables: Mapping[str, str]
    ) -> tuple[list[dict[str, Any]], Ending]:
        plan_file, journal, log = self._folder / "plan", self._folder / "journal", self._log
        plan_file.write_text(json.dumps({**plan, "journal": str(journal)}), encoding="ascii")
        journal.write_bytes(b"")
        size, since = 0, time.monotonic()

        def is_making_progress() -> bool:
            nonlocal size, since
            if (now := journal.stat().st_size) != size:
                size, since = now, time.monotonic()
            in_time = time.monotonic() - since < self._timeout
            return in_time and size + log.stat().st_size < _LARGEST_OUTPUT

        command = [self._python, "-B", "-m", _PROBE, str(plan_file)]
        ending = run_child(command, log, variables, is_making_progress)
        lines = journal.read_bytes().split(b"\n")[:-1]
        return [json.loads(line) for line in lines], ending


def _ended_task(event: Mapping[str, Any], output: str) -> TaskResult:
    error, data, mapped = event.get("error", ""), event.get("data", {}), frozenset(event["mapped"])
    return TaskResult(event["task"], event["state"], error, data, output, mapped)
