"""Requests to the rendering worker."""

import re
import signal
from collections.abc import Mapping, Sequence
from typing import Any

from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles
from recipe_lint.support import limits
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.serving import WorkerEndedError, ask_worker

# What the worker made of one variant: "label", then "problem", or "variant" and the tool's keys.
Rendering = dict[str, Any]
# A variant file's name and text.
NamedText = tuple[str, str]


def render_recipe(own: RecipeFiles, **request: Any) -> list[Rendering]:
    """`request` has the other arguments of the worker's `recipe`."""
    log.debug("rendering %s for %d variant files", own.shown, len(request["files"]))
    return _ask({"file": own.shown, "text": own.text, "beside": dict(own.texts), **request}, own)


def render_scripts(jobs: Sequence[Mapping[str, Any]], files: RecipeFiles) -> list[Rendering]:
    return _ask({"jobs": jobs}, files) if jobs else []


def _ask(request: Mapping[str, Any], files: RecipeFiles) -> list[Rendering]:
    try:
        with scratch_folder() as scratch:
            result = ask_worker(f"{__package__}.worker", {**request, "scratch": str(scratch)}, {})
    except WorkerEndedError as error:
        raise CheckError(_why_ended(error, files)) from None
    if "error" in result:
        raise CheckError(result["error"])
    return list(result["results"])


def _why_ended(error: WorkerEndedError, files: RecipeFiles) -> str:
    is_out_of_memory = re.search(r"MemoryError|memory allocation", error.output)
    if error.ending.status != -signal.SIGPROF and not is_out_of_memory:
        return f"{files.shown}: the process that renders it {error}"
    # Native code says nothing as it is stopped, so the first loop is the best guess.
    loop = re.search(r"\{%[-+ ]*(for|macro)\b|\*", files.text)
    line = files.text.count("\n", 0, loop.start()) + 1 if loop else 1
    limit = f"{limits.RENDER_SECONDS} seconds and {limits.RENDER_BYTES} bytes"
    return f"{files.shown}:{line}: it cannot be rendered within {limit}"
