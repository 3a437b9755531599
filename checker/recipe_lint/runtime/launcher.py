"""Starts a probe, and collects the result of each of its tasks."""

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from recipe_lint.model.report import TaskOutcome, TaskResult
from recipe_lint.runtime.loader_log import LoaderLog
from recipe_lint.runtime.probe.journal import FINISHED, NEEDS_SOCKETS
from recipe_lint.runtime.sandbox import ADD_FILES, READ, Grant, Sandbox
from recipe_lint.support import limits
from recipe_lint.support.errors import log
from recipe_lint.support.processes import Ending, run_child, tail
from recipe_lint.support.registry import ROOT

MOST_HANGS = 3
_LARGEST_OUTPUT = 256 * limits.MIB
# After the program's name, and perhaps a heading.
_LOADER_ERROR = re.compile(
    r"(?m)^/.*?: (?:error while loading shared libraries: |[a-z ]+ error: )?(.+)"
)


class ProbeRun(NamedTuple):
    tasks: tuple[TaskResult, ...]
    output: str

    @property
    def mapped(self) -> set[str]:
        return {path for task in self.tasks for path in task.mapped}


class Launcher:
    def __init__(
        self, python: str | None, scratch: Path, timeout: float, sandbox: Sandbox | None = None
    ) -> None:
        """`timeout` is in seconds, for each task."""
        self.python = python
        self._timeout = timeout
        self._folder = scratch / "probe"
        self._log = self._folder / "output"
        self._loader = LoaderLog(self._folder)
        own = Grant(str(self._folder), READ | ADD_FILES)
        self.sandbox = sandbox and sandbox._replace(grants=[*sandbox.grants, own])
        # Under their own names, but without the packages around them, which need our dependencies.
        for file in ROOT.glob("**/probe/*.py"):
            copy = file.relative_to(ROOT.parent)
            (self._folder / copy).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, self._folder / copy)
            for package in copy.parents[:-1]:
                (self._folder / package / "__init__.py").touch()

    def run(self, step: str, plan: Mapping[str, Any], variables: Mapping[str, str]) -> ProbeRun:
        """Run a probe's module, such as "runtime.probe.interpreter".

        After a crash or hang, a new process does the remaining tasks. A confined collective gets a
        new process too, since only that one may have sockets.
        """
        results: dict[str, TaskResult] = {}
        outputs, hangs, sandbox = [], 0, self.sandbox
        while True:
            has_sockets = not sandbox or sandbox.is_for_collective
            rest = {**plan, "step": f"recipe_lint.{step}", "done": list(results)}
            events, ending = self._attempt(rest | {"has_sockets": has_sockets}, variables, sandbox)
            done_before, printed = len(results), 0
            for event in filter(lambda event: event["state"] == "ended", events):
                outputs.append(tail(self._log, start=printed, end=event["output_size"]))
                printed = event["output_size"]
                task = TaskResult(event["task"], output=outputs[-1], **event["result"])
                results[task.name] = task._replace(mapped=frozenset(event["mapped"]))
            outputs.append(tail(self._log, start=printed))
            last = events[-1] if events else {"state": "absent"}
            if last["state"] == "finished":
                break
            # The package's code can write this too, so only a device step's word is taken.
            if (
                last["state"] == NEEDS_SOCKETS
                and plan.get("on_gpus")
                and sandbox
                and not has_sockets
            ):
                sandbox = sandbox._replace(is_for_collective=True)
                continue
            name = last["task"] if last["state"] == "started" else "python"
            results[name] = self._death(name, ending, outputs[-1])
            hangs += ending.status is None
            is_stuck = last.get("setup", True) or len(results) == done_before
            if is_stuck or ending.survivor or hangs >= plan.get("most_hangs", MOST_HANGS):
                break
        for task in results.values():
            log.debug("%s, %s: %s %s", step, task.name, task.outcome, task.error)
        return ProbeRun(tuple(results.values()), "\n".join(outputs))

    def put(self, name: str, content: bytes) -> str:
        """A file for the run, by its real path."""
        (path := self._folder / name).unlink(missing_ok=True)
        path.write_bytes(content)
        return os.path.realpath(path)

    def new_folder(self) -> Path:
        """An empty one, in which a probe may read and write files, but replace none."""
        return Path(tempfile.mkdtemp(dir=self._folder)).resolve()

    def start(self, name: str, command: Sequence[str], variables: Mapping[str, str]) -> TaskResult:
        """Run a program as one task."""
        deadline = time.monotonic() + self._timeout

        def may_go_on(pid: int) -> bool:
            return time.monotonic() < deadline and self._log.stat().st_size < _LARGEST_OUTPUT

        ending = self._run_child(command, variables, may_go_on, self.sandbox)
        output, mapped = tail(self._log), self._loader.initialised()
        log.debug("%s: %s", name, ending)
        if ending.status == FINISHED:
            return TaskResult(name, "ok", mapped=mapped)
        if not mapped and (refusal := _LOADER_ERROR.findall(output)):
            return TaskResult(name, "error", refusal[-1])
        return self._death(name, ending, output)

    def _death(self, name: str, ending: Ending, output: str) -> TaskResult:
        outcome: TaskOutcome = "hang" if ending.status is None else "crash"
        constructor = self._loader.unfinished()
        return TaskResult(name, outcome, str(ending), output=output, constructor=constructor)

    def _attempt(
        self, plan: Mapping[str, Any], variables: Mapping[str, str], sandbox: Sandbox | None
    ) -> tuple[list[dict[str, Any]], Ending]:
        plan_file, journal = self._folder / "plan", self._folder / "journal"
        plan_file.write_text(json.dumps({**plan, "journal": str(journal)}), encoding="ascii")
        journal.write_bytes(b"")
        size, since = 0, time.monotonic()

        def is_making_progress(pid: int) -> bool:
            nonlocal size, since
            if (now := journal.stat().st_size) != size:
                size, since = now, time.monotonic()
            in_time = time.monotonic() - since < self._timeout
            return in_time and size + self._log.stat().st_size < _LARGEST_OUTPUT

        assert self.python
        command = [self.python, "-B", "-m", "recipe_lint.runtime.probe", str(plan_file)]
        ending = self._run_child(command, variables, is_making_progress, sandbox)
        lines = journal.read_bytes().split(b"\n")[:-1]
        return [json.loads(line) for line in lines], ending

    def _run_child(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        keep_waiting: Callable[[int], bool],
        sandbox: Sandbox | None,
    ) -> Ending:
        variables = {**variables, **self._loader.start()}
        with sandbox.prepared() if sandbox else nullcontext() as confine:
            return run_child(command, self._log, variables, keep_waiting, confine)
