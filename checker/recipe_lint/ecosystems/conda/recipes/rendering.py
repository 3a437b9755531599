"""Requests to the rendering worker."""

import json
import re
import signal
from collections.abc import Mapping, Sequence
from typing import Any

from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles
from recipe_lint.support import limits
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.processes import Ending, python_worker, run_child, tail

# What the worker made of one variant: "label", "variant", and the tool's own keys.
Rendering = dict[str, Any]
# A variant file's name and text.
NamedText = tuple[str, str]


def render_recipe(
    files: RecipeFiles,
    variant_files: Sequence[NamedText],
    defaults: Sequence[NamedText],
    settings: Mapping[str, str],
    is_partial: bool,
) -> list[Rendering]:
    """`settings` override every variant's. A partial variant has only what one output uses."""
    log.debug("rendering %s for %d variant files", files.shown, len(variant_files))
    scripts = "\n".join(text for name, text in files.texts.items() if name.endswith("sh"))
    request: dict[str, Any] = {"file": files.shown, "text": files.text, "scripts": scripts}
    request |= {"files": variant_files, "defaults": defaults, "settings": settings}
    return _ask(request | {"is_partial": is_partial}, files)


def render_scripts(jobs: Sequence[Mapping[str, Any]], files: RecipeFiles) -> list[Rendering]:
    return _ask({"jobs": jobs}, files) if jobs else []


def _ask(request: Mapping[str, Any], files: RecipeFiles) -> list[Rendering]:
    with scratch_folder() as scratch:
        question, answer = scratch / "request.json", scratch / "answer.json"
        question.write_text(json.dumps(request), encoding="ascii")
        command, variables = python_worker(f"{__package__}.worker", question, answer)
        variables |= {"TMPDIR": str(scratch), "HOME": str(scratch)}
        ending = run_child(command, scratch / "log", variables)
        if ending.status != 0:
            raise CheckError(_why_ended(ending, tail(scratch / "log").strip(), files))
        result = json.loads(answer.read_bytes())
    if "error" in result:
        raise CheckError(result["error"])
    return list(result["results"])


def _why_ended(ending: Ending, output: str, files: RecipeFiles) -> str:
    is_out_of_memory = re.search(r"MemoryError|memory allocation", output)
    if ending.status != -signal.SIGPROF and not is_out_of_memory:
        last_line = output.rpartition("\n")[2]
        return f"{files.shown}: the process that renders it {ending}: {last_line}".rstrip(": ")
    # Native code says nothing as it is stopped, so the first loop is the best guess.
    loop = re.search(r"\{%[-+ ]*(for|macro)\b|\*", files.text)
    line = files.text.count("\n", 0, loop.start()) + 1 if loop else 1
    limit = f"{limits.RENDER_SECONDS} seconds and {limits.RENDER_BYTES} bytes"
    return f"{files.shown}:{line}: it cannot be rendered within {limit}"
