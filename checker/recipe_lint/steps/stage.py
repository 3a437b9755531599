"""The runtime stage of `check`: the steps in turn, isolated and confined."""

import os
import platform
from collections.abc import Callable, Mapping
from dataclasses import replace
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
from recipe_lint.steps import activation
from recipe_lint.steps.access import sandbox_for
from recipe_lint.steps.base import NO_PYTHON, Steps, steps_of
from recipe_lint.steps.init import init, unless_in_doubt
from recipe_lint.steps.variables import isolated_variables
from recipe_lint.support.errors import CannotRunHereError, describe
from recipe_lint.support.progress import progress
from recipe_lint.support.text import listing


def require_runnable(subject: Subject) -> Framework:
    """The framework whose probe is to be run. Raises CannotRunHereError."""
    system, cpu = platform.system().lower(), platform.machine()
    if subject.platform.system and subject.platform != (system, cpu):
        raise CannotRunHereError(f"it is for {subject.platform}, and this is {system} on {cpu}")
    if subject.source.tree.root:
        raise CannotRunHereError(
            "code in an image, a packed environment or under --root runs only there"
        )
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
    launcher = Launcher(python, scratch, options.timeout, sandbox)
    try:
        with progress("running the load step", 1):
            load, steps = _loaded(steps_of(framework)(target, launcher, variables))
        results = {"load": load} | in_turn(
            compile=partial(steps.compile, options.gpu_archs),
            init=partial(init, steps),
            device=steps.device,
        )
        results["init"] = unless_in_doubt(results["init"], (load, results["compile"]))
    except (OSError, SubprocessError) as error:
        results = all_steps("inconclusive", f"the probe could not run: {describe(error)}")
    detail = filter(None, (results["load"].detail, shortfall() if options.sandbox else ""))
    return results | {"load": results["load"]._replace(detail="; ".join(detail))}


def _loaded(plain: Steps) -> tuple[StepResult, Steps]:
    """The load step without activation, or with it if it must; and the steps to go on with."""
    source, result = plain.target.source, plain.load()

    def steps_with(added: Mapping[str, str]) -> Steps:
        return replace(plain, variables={**plain.variables, **added})

    if source.activation and activation.may_need_activation(result):
        added = activation.activated(source, plain.launcher, plain.variables)
        if cure := activation.cure_for(result, added, lambda more: steps_with(more).load()):
            failures = (*cure.result.failures, activation.as_failure(cure))
            return cure.result._replace(failures=failures), steps_with(added)
    return result, steps_with(source.activation)


def in_turn(**steps: Callable[[], StepResult]) -> dict[str, StepResult]:
    results = {}
    with progress(f"running the {listing(steps)} steps", len(steps)) as advance:
        for name, step in steps.items():
            results[name] = step()
            advance(1)
    return results
