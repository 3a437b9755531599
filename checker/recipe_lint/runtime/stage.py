"""The runtime stage for one subject: install it if need be, then run each step."""

import os
import platform
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.ecosystems.pip.installing import CannotRunHereError, install_conda, install_wheels
from recipe_lint.frameworks.jax.plans import Installed, tool_variables
from recipe_lint.frameworks.jax.steps import Steps
from recipe_lint.linking.subject import Subject
from recipe_lint.model.options import Options
from recipe_lint.model.source import Source
from recipe_lint.model.steps import STEPS, StepResult, all_steps
from recipe_lint.runtime.isolation import driver_routes, isolated_variables
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.support.errors import describe
from recipe_lint.support.progress import progress


def run_stage(
    subject: Subject,
    siblings: Sequence[Source],
    catalog: Catalog,
    options: Options,
    examine: Callable[[Path | None], Installed],
) -> dict[str, StepResult]:
    """`examine` gives the static view of the subject in a new prefix, or where it already is."""
    try:
        _require_runnable(subject)
        with tempfile.TemporaryDirectory(prefix="recipe-lint-") as folder:
            scratch = Path(folder).resolve()
            prefix = None
            if subject.source.kind == "conda-archive":
                prefix = install_conda(subject.source, siblings, options.channels, scratch)
            elif subject.source.kind == "wheels":
                prefix = install_wheels(subject, catalog.cuda_wheels, scratch)
            return _run_steps(examine(prefix), scratch, options)
    except CannotRunHereError as error:
        return all_steps("skipped", str(error))


def _require_runnable(subject: Subject) -> None:
    here = platform.system().lower(), platform.machine()
    if subject.platform.system and tuple(subject.platform) != here:
        raise CannotRunHereError(
            f"it is for {subject.platform}, and this is {here[0]} on {here[1]}"
        )
    if not subject.framework or not subject.framework.probe:
        raise CannotRunHereError(f"there is no runtime probe for {subject.packages[0].name}")
    if isinstance(subject.source.tree, DiskTree) and subject.source.tree.root:
        raise CannotRunHereError("code under --root can only run inside that root")


def _run_steps(target: Installed, scratch: Path, options: Options) -> dict[str, StepResult]:
    source = target.subject.source
    if not source.in_site("jaxlib"):
        raise CannotRunHereError("a plugin cannot run without jaxlib; check them together")
    if not source.python or not os.access(source.python, os.X_OK):
        return all_steps("inconclusive", "the target has no Python that can be run")
    variables = isolated_variables(scratch, target.catalog, driver_routes(target.subject))
    variables |= tool_variables(target)
    if source.store and source.store.python_path:
        variables["PYTHONPATH"] = ":".join(source.store.python_path)
    steps = Steps(target, Launcher(source.python, scratch, options.timeout), variables)
    try:
        with progress("running the load, compile and device steps", len(STEPS)) as advance:
            results = {}
            runs: list[Callable[[], StepResult]] = [
                steps.load,
                partial(steps.compile, options.gpu_archs),
                steps.device,
            ]
            for name, run in zip(STEPS, runs, strict=True):
                results[name] = run()
                advance(1)
            return results
    except OSError as error:
        return all_steps("inconclusive", f"the probe could not run: {describe(error)}")
