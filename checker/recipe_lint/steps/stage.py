"""The runtime stage of `check`: the three steps in turn, isolated and confined."""

import os
import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import SubprocessError

from recipe_lint.checks.base import Context
from recipe_lint.frameworks.interface import Framework, framework_of
from recipe_lint.linking.subject import Subject
from recipe_lint.model.report import STEPS, StepResult, all_steps
from recipe_lint.runtime.borrowed import borrowed_libraries
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.runtime.sandbox import landlock_version, shortfall
from recipe_lint.steps.access import sandbox_for
from recipe_lint.steps.base import NO_PYTHON, steps_of
from recipe_lint.steps.variables import isolated_variables
from recipe_lint.support.errors import CannotRunHereError, describe
from recipe_lint.support.progress import progress


def require_runnable(subject: Subject) -> Framework:
    """The framework whose probe is to be run. Raises CannotRunHereError."""
    system, cpu = platform.system().lower(), platform.machine()
    if subject.platform.system and subject.platform != (system, cpu):
        raise CannotRunHereError(f"it is for {subject.platform}, and this is {system} on {cpu}")
    if subject.source.tree.root:
        raise CannotRunHereError("code under --root can only run inside that root")
    return framework_of(subject)


def run_steps(framework: Framework, target: Context, scratch: Path) -> dict[str, StepResult]:
    options = target.options
    (home := scratch / "home").mkdir()
    borrowed = borrowed_libraries(target)
    variables = isolated_variables(target, home, borrowed.on_library_path)
    variables |= framework.isolating_variables(target)
    python = target.source.python if os.access(target.source.python or "", os.X_OK) else None
    if not python and framework.modules and target.subject.has_extension:
        return dict.fromkeys(STEPS, NO_PYTHON)
    is_confined = options.sandbox and landlock_version()
    sandbox = sandbox_for(target, scratch, home, borrowed) if is_confined else None
    steps = steps_of(framework)(
        target, Launcher(python, scratch, options.timeout, sandbox), variables
    )
    try:
        results = in_turn(steps.load, partial(steps.compile, options.gpu_archs), steps.device)
    except (OSError, SubprocessError) as error:
        results = all_steps("inconclusive", f"the probe could not run: {describe(error)}")
    detail = filter(None, (results["load"].detail, shortfall() if options.sandbox else ""))
    return results | {"load": results["load"]._replace(detail="; ".join(detail))}


def in_turn(*steps: Callable[[], StepResult]) -> dict[str, StepResult]:
    results = {}
    with progress("running the load, compile and device steps", len(STEPS)) as advance:
        for name, step in zip(STEPS, steps, strict=True):
            results[name] = step()
            advance(1)
    return results
