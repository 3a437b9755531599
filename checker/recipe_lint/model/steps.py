"""What the runtime stage hands to the rules."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Status = Literal["passed", "failed", "skipped", "inconclusive", "not-run"]
STEPS = ("load", "compile", "device")
TaskOutcome = Literal["ok", "zeros", "wrong", "hang", "crash", "error", "not tried"]


class TaskResult(NamedTuple):
    """One task of a probe."""

    name: str
    # "not tried": the probe does not know this API. "zeros" and "wrong" are wrong results.
    outcome: TaskOutcome
    error: str = ""
    # The name of the exception's class, for "error".
    exception: str = ""
    data: Mapping[str, Any] = {}
    # What it printed. The first task of a process also has the output of starting up.
    output: str = ""
    # The shared libraries that were mapped afterwards, by real path.
    mapped: frozenset[str] = frozenset()

    @property
    def died(self) -> bool:
        return self.outcome in ("hang", "crash")

    @property
    def failed(self) -> bool:
        return self.outcome not in ("ok", "not tried")


class Failure(NamedTuple):
    summary: str
    # The libraries, tools or symbols at fault, by which it is matched with static findings.
    about: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    # The case of the rule that reports it.
    kind: Literal["default", "cpu", "several-gpus", "from-host"] = "default"
    file: str | None = None
    # The probe's tasks that failed for this cause, such as "copy:0,1".
    tasks: tuple[str, ...] = ()


class StepResult(NamedTuple):
    status: Status
    # Why it was skipped or inconclusive, or what it covered.
    detail: str = ""
    failures: tuple[Failure, ...] = ()
    # Where each library and tool really came from.
    origins: Mapping[str, str] = {}
    # What a step that ran had to leave out.
    left_out: str = ""
    tasks: tuple[TaskResult, ...] = ()


def all_steps(status: Status, detail: str) -> dict[str, StepResult]:
    return dict.fromkeys(STEPS, StepResult(status, detail))
