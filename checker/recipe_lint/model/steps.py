"""What the runtime stage hands to the rules."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Status = Literal["passed", "failed", "skipped", "inconclusive", "not-run"]
STEPS = ("load", "compile", "device")


class Failure(NamedTuple):
    summary: str
    # The libraries, tools or symbols at fault, by which it is matched with static findings.
    about: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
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


def all_steps(status: Status, detail: str) -> dict[str, StepResult]:
    return dict.fromkeys(STEPS, StepResult(status, detail))
