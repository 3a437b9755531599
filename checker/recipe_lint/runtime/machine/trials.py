"""The runtime stage's steps, under the user's own variables."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from recipe_lint.frameworks.jax.plans import Installed, data_folder_flag
from recipe_lint.frameworks.jax.steps import Steps
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.steps import StepResult
from recipe_lint.runtime.launcher import Launcher, ProbeRun
from recipe_lint.runtime.machine.facts import Driver, Harm, Pair
from recipe_lint.runtime.machine.pairs import read_pairs, task_of
from recipe_lint.runtime.machine.variables import cuda_data_folder, without

# Each hang costs the time limit. This is enough for every operation on two bad pairs.
_MOST_HANGS = 7
# What LD_LIBRARY_PATH breaks, the loader model explains.
_SUSPECTS = ("XLA_FLAGS", "LD_PRELOAD")


class RecordingLauncher(Launcher):
    """A step's result keeps only the failures; the table of pairs needs every task."""

    def __init__(self, python: str, scratch: Path, timeout: float) -> None:
        super().__init__(python, scratch, timeout)
        self.last: dict[str, ProbeRun] = {}

    def run(self, step: str, plan: Mapping[str, Any], variables: Mapping[str, str]) -> ProbeRun:
        self.last[step] = super().run(step, plan, variables)
        return self.last[step]


class Trials:
    """A variable that is found to break a step is left out of the rest, to show what else fails."""

    def __init__(
        self, target: Installed, launcher: RecordingLauncher, variables: Mapping[str, str]
    ) -> None:
        self._target = target
        self._launcher = launcher
        self._variables = variables
        self.harms: list[Harm] = []
        self.pairs: tuple[Pair, ...] = ()

    def load(self) -> StepResult:
        return self._try(lambda variables: self._steps(variables).load())

    def compile(self, archs: Sequence[GpuArch]) -> StepResult:
        return self._try(lambda given: self._steps(self._as_jax_would(given)).compile(archs))

    def device(self, driver: Driver) -> StepResult:
        variables = dict(self._variables)
        if driver.path and "PATH of" in driver.via:
            # Only the backend's run path leads there, and the step first asks without the backend.
            folders = variables.get("LD_LIBRARY_PATH"), posixpath.dirname(driver.path)
            variables["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        result = self._steps(variables).device(collective_per_pair=True, most_hangs=_MOST_HANGS)
        run = self._launcher.last.get("device")
        self.pairs = read_pairs(run.tasks) if run else ()
        if explained := {task_of(pair) for pair in self.pairs if pair.blames_link}:
            explained.add("collective:all")
        failures = (f for f in result.failures if not f.tasks or not explained.issuperset(f.tasks))
        return result._replace(failures=tuple(failures))

    def _steps(self, variables: Mapping[str, str]) -> Steps:
        return Steps(self._target, self._launcher, variables)

    def _try(self, step: Callable[[Mapping[str, str]], StepResult]) -> StepResult:
        result = step(self._variables)
        # A step takes a refused flag for one of its own, and calls itself inconclusive.
        refused = re.search(r"Unknown flags? in XLA_FLAGS: ([^\s)]+)", result.detail)
        if refused and refused[1] in self._variables.get("XLA_FLAGS", ""):
            summary = f"XLA does not know {refused[1]}, and aborts"
            self.harms.append(Harm("XLA_FLAGS", summary, (f"XLA says: {refused[0]}",)))
            self._variables = without(self._variables, "XLA_FLAGS")
            result = step(self._variables)
        for name in _SUSPECTS:
            if result.status != "failed" or not self._variables.get(name):
                continue
            fewer = without(self._variables, name)
            again = step(fewer)
            left = {failure.summary for failure in again.failures}
            cured = [failure for failure in result.failures if failure.summary not in left]
            if cured and len(again.failures) < len(result.failures):
                self.harms.append(Harm(name, cured[0].summary, cured[0].evidence))
                self._variables, result = fewer, again
        return result

    def _as_jax_would(self, variables: Mapping[str, str]) -> Mapping[str, str]:
        """The compile step runs without jax, which would tell XLA of this CUDA root."""
        libdevice = self._target.tool("libdevice")
        winner = libdevice.search.winner if libdevice else None
        if not winner or cuda_data_folder(variables):
            return variables
        if winner.via != "CUDA_ROOT" and not winner.via.endswith("site-packages"):
            return variables
        flags = f"{variables.get('XLA_FLAGS', '')} {data_folder_flag(winner.path)}"
        return {**variables, "XLA_FLAGS": flags.strip()}
