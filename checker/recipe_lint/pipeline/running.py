"""For --runtime: a subject installed if it has to be, and its steps run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from recipe_lint.checks.base import Context
from recipe_lint.model.report import all_steps
from recipe_lint.pipeline.surroundings import Surroundings
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CannotRunHereError, CheckError, UnsolvableError

# The subject with its steps' results, and as it was installed if it is an archive.
Ran = tuple[Context, Context | None]


@contextmanager
def running(context: Context, surroundings: Surroundings) -> Iterator[Ran]:
    """The installed files last as long as the block."""
    if not context.options.runtime:
        yield context, None
        return
    with scratch_folder() as scratch:
        yield _run(context, surroundings, scratch)


def _run(context: Context, surroundings: Surroundings, scratch: Path) -> Ran:
    from recipe_lint.steps.stage import require_runnable, run_steps

    installed = None
    try:
        if context.source.unbuilt:
            raise CannotRunHereError("a recipe cannot be run; check the built package")
        framework = require_runnable(context.subject)
        if not context.source.installed:
            installed = surroundings.installed(context, scratch)
            context = replace(context, unsolvable=context.unsolvable or "")
        results = run_steps(framework, installed or context, scratch)
    except CannotRunHereError as error:
        results = all_steps("skipped", str(error))
    except UnsolvableError as error:
        context = replace(context, unsolvable=str(error))
        results = all_steps("skipped", "it cannot be installed")
    except CheckError as error:
        # What the static stage found still stands.
        results = all_steps("inconclusive", str(error))
    ran_in = (installed or context).source
    return context.with_runtime(results, ran_in), installed and installed.with_runtime(results)
