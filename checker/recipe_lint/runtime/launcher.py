"""Starting the probe under the target's Python, and reading its journal."""

import json
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from recipe_lint.model.steps import TaskOutcome, TaskResult
from recipe_lint.support import limits
from recipe_lint.support.errors import log
from recipe_lint.support.processes import Ending, run_child, tail
from recipe_lint.support.registry import ROOT

_MOST_HANGS = 3
_LARGEST_OUTPUT = 256 * limits.MIB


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
        # Under their own names, but without the packages around them, which need our dependencies.
        for file in ROOT.glob("**/probe/*.py"):
            copy = file.relative_to(ROOT.parent)
            (self._folder / copy).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, self._folder / copy)
            for package in copy.parents[:-1]:
                (self._folder / package / "__init__.py").touch()

    def run(self, step: str, plan: Mapping[str, Any], variables: Mapping[str, str]) -> ProbeRun:
        """Run a probe's module, such as "runtime.probe.interpreter".

        After a crash or hang, a new process does the remaining tasks.
        """
        results: dict[str, TaskResult] = {}
        outputs, hangs = [], 0
        while True:
            rest = {**plan, "step": f"recipe_lint.{step}", "done": list(results)}
            events, ending = self._attempt(rest, variables)
            done_before, printed = len(results), 0
            for event in filter(lambda event: event["state"] == "ended", events):
                outputs.append(tail(self._log, start=printed, end=event["output_size"]))
                printed = event["output_size"]
                seen = {"output": outputs[-1], "mapped": frozenset(event["mapped"])}
                results[event["task"]] = TaskResult(event["task"], **seen, **event["result"])
            outputs.append(tail(self._log, start=printed))
            last = events[-1] if events else {"state": "absent"}
            if last["state"] == "finished":
                break
            name = last["task"] if last["state"] == "started" else "python"
            outcome: TaskOutcome = "hang" if ending.status is None else "crash"
            results[name] = TaskResult(name, outcome, str(ending), output=outputs[-1])
            hangs += ending.status is None
            is_stuck = last.get("setup", True) or len(results) == done_before
            if is_stuck or ending.survivor or hangs >= plan.get("most_hangs", _MOST_HANGS):
                break
        for task in results.values():
            log.debug("%s, %s: %s %s", step, task.name, task.outcome, task.error)
        return ProbeRun(tuple(results.values()), "\n".join(outputs))

    def _attempt(
        self, plan: Mapping[str, Any], variables: Mapping[str, str]
    ) -> tuple[list[dict[str, Any]], Ending]:
        plan_file, journal = self._folder / "plan", self._folder / "journal"
        plan_file.write_text(json.dumps({**plan, "journal": str(journal)}), encoding="ascii")
        journal.write_bytes(b"")
        size, since = 0, time.monotonic()

        def is_making_progress() -> bool:
            nonlocal size, since
            if (now := journal.stat().st_size) != size:
                size, since = now, time.monotonic()
            in_time = time.monotonic() - since < self._timeout
            return in_time and size + self._log.stat().st_size < _LARGEST_OUTPUT

        command = [self._python, "-B", "-m", "recipe_lint.runtime.probe", str(plan_file)]
        ending = run_child(command, self._log, variables, is_making_progress)
        lines = journal.read_bytes().split(b"\n")[:-1]
        return [json.loads(line) for line in lines], ending
