"""The runtime stage of `check`, for a subject that is installed on this machine."""

import os
import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path

from recipe_lint.frameworks.interface import Framework, framework_of
from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.subject import Subject
from recipe_lint.model.options import Options
from recipe_lint.model.steps import STEPS, StepResult, all_steps
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.runtime.variables import isolated_variables
from recipe_lint.support.errors import CannotRunHereError, describe
from recipe_lint.support.progress import progress


def require_runnable(subject: Subject) -> Framework:
    """The framework whose probe is to be run. Raises CannotRunHereError."""
    system, cpu = platform.system().lower(), platform.machine()
    if subject.platform.system and subject.platform != (system, cpu):
        raise CannotRunHereError(f"it is for {subject.platform}, and this is {system} on {cpu}")
    if not (framework := framework_of(subject)):
        raise CannotRunHereError(f"there is no runtime probe for {subject.packages[0].name}")
    if subject.source.tree.root:
        raise CannotRunHereError("code under --root can only run inside that root")
    return framework


def run_steps(
    framework: Framework, target: Analysis, scratch: Path, options: Options
) -> dict[str, StepResult]:
    variables = isolated_variables(target, scratch) | framework.isolating_variables(target)
    if not (python := target.source.python) or not os.access(python, os.X_OK):
        return all_steps("inconclusive", "the target has no Python that can be run")
    steps = framework.steps(target, Launcher(python, scratch, options.timeout), variables)
    try:
        return in_turn(steps.load, partial(steps.compile, options.gpu_archs), steps.device)
    except OSError as error:
        return all_steps("inconclusive", f"the probe could not run: {describe(error)}")


def in_turn(*steps: Callable[[], StepResult]) -> dict[str, StepResult]:
    results = {}
    with progress("running the load, compile and device steps", len(STEPS)) as advance:
        for name, step in zip(STEPS, steps, strict=True):
            results[name] = step()
            advance(1)
    return results
