"""Whether a package loads only in an activated environment, and which variable that takes."""

import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from recipe_lint.model.report import Failure, StepResult
from recipe_lint.model.source import Source
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.runtime.probe.journal import FINISHED
from recipe_lint.support.processes import tail
from recipe_lint.support.text import listing, matches

_SOURCE_ALL = f'for script; do . "$script"; done; env -0 > "$0"; exit {FINISHED}'
# Those of the shell, of the launcher, and for deactivation.
_NOT_SETTINGS = ("_", "*PWD", "SHLVL", "LD_DEBUG*", "RECIPE_LINT_*", "*CONDA_BACKUP*")
# Each costs another load step.
_MOST_TRIED_ALONE = 3


class Cure(NamedTuple):
    # The load step with these variables, and what failed without them.
    variables: dict[str, str]
    result: StepResult
    failure: Failure


def activated(source: Source, launcher: Launcher, given: Mapping[str, str]) -> dict[str, str]:
    """The variables that activation adds or changes. Its scripts run as the package's code does."""
    variables = {**given, **source.activation}
    if source.activation_scripts and (shell := shutil.which("bash")):
        file = launcher.put("activated", b"")
        command = [shell, "-c", _SOURCE_ALL, file, *source.activation_scripts]
        launcher.start("activation", command, variables)
        written = (each.partition("=") for each in tail(Path(file)).split("\0"))
        variables |= {n: v for n, _, v in written if n and not matches(n, _NOT_SETTINGS)}
    return {name: value for name, value in variables.items() if given.get(name) != value}


def may_need_activation(result: StepResult) -> bool:
    return result.status == "failed" and all(task.outcome != "hang" for task in result.tasks)


def cure_for(
    failed: StepResult, added: dict[str, str], load_with: Callable[[dict[str, str]], StepResult]
) -> Cure | None:
    """One variable of `added` if that is enough, and otherwise all of them."""

    def attempt(variables: dict[str, str]) -> Cure | None:
        result = load_with(variables)
        left = {failure.summary for failure in result.failures}
        gone = (failure for failure in failed.failures if failure.summary not in left)
        return next((Cure(variables, result, failure) for failure in gone), None)

    if not added or not (whole := attempt(added)):
        return None
    said = os.linesep.join(task.error + task.output for task in failed.tasks if task.failed)
    likeliest = sorted(added, key=lambda name: name not in said)[:_MOST_TRIED_ALONE]
    alone = (attempt({name: added[name]}) for name in likeliest if len(added) > 1)
    return next(filter(None, alone), whole)


def as_failure(cure: Cure) -> Failure:
    names = listing(cure.variables)
    summary = f"without {names}, which activating the environment sets, {cure.failure.summary}"
    remedy = f"make it work without {names}: a container or a script often does not activate"
    return Failure(
        summary,
        tuple(cure.variables),
        cure.failure.evidence,
        "on-condition",
        values={"remedy": remedy},
    )
