"""All rendering, as a worker process.

A template can loop for ever, fill the memory or read variables of the environment. A process can be
given limits, and no variables.
"""

import gc
import os
import re
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from recipe_lint.ecosystems.conda.recipes import template_names, templates
from recipe_lint.ecosystems.conda.recipes.variants import (
    VariantFile,
    import_rattler_build,
    platform_config,
    typed,
    variants,
)
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError
from recipe_lint.support.serving import serve

Render = Callable[[dict[str, str]], dict[str, Any]]

_MOST_GAPS = 20
_UNDEFINED = re.compile(r"'(\w+)' is undefined|add `(\w+)`|\{\{ *(\w+)\b *[^( ]")


def _too_slow(*_: object) -> NoReturn:
    raise TimeoutError(f"it did not end within {limits.RENDER_SECONDS} seconds")


def _start_clock(in_python: bool) -> None:
    """Native code takes no notice of a handler, so there the signal has to end the process."""
    signal.signal(signal.SIGPROF, _too_slow if in_python else signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, limits.RENDER_SECONDS)


def recipe(
    file: str,
    text: str,
    beside: dict[str, str],
    files: list[list[str]],
    defaults: list[list[str]],
    settings: dict[str, str],
    build_platforms: dict[str, str] | None,
    is_partial: bool,
) -> Iterator[dict[str, Any]]:
    """One rendering for each variant of `files`, which are each a name and a text.

    `settings` override every variant's. A partial variant has only what one output uses.
    """
    is_rattler = file.endswith("recipe.yaml")
    render = partial(_recipe_yaml, file, text) if is_rattler else _meta_yaml(file, text, beside)
    used_in = "\n".join([text, *(each for name, each in beside.items() if "yaml" not in name)])
    own = [VariantFile(*each) for each in defaults]
    for given in files or [[]]:
        _start_clock(in_python=True)
        variant_file, stem = (VariantFile(*given), Path(given[0]).stem) if given else (None, "")
        try:
            found = variants(variant_file, own, used_in, build_platforms, is_rattler)
        except CheckError as error:
            yield _failed(stem, error)
            continue
        for label, variant in found:
            name, whole = f"{stem} {label}".strip(), variant | settings
            try:
                yield {"label": name, "variant": whole, **_render(render, whole, is_partial)}
            except CheckError as error:
                yield _failed(name, error)


def _failed(label: str, error: CheckError) -> dict[str, Any]:
    if isinstance(error.__context__, TimeoutError):
        raise error  # Each other variant would take as long.
    return {"label": label, "problem": str(error)}


def _render(render: Render, variant: dict[str, str], is_partial: bool) -> dict[str, Any]:
    """What a partial variant lacks is only for other outputs, so any value will do."""
    for _ in range(_MOST_GAPS if is_partial else 0):
        try:
            return render(variant)
        except CheckError as error:
            names = {"".join(groups) for groups in _UNDEFINED.findall(str(error))} - variant.keys()
            if "undefined" not in str(error) or not names:
                raise
            variant = variant | dict.fromkeys(names, "0")
    return render(variant)


def _meta_yaml(file: str, text: str, beside: dict[str, str]) -> Render:
    def render(variant: dict[str, str]) -> dict[str, Any]:
        _start_clock(in_python=True)
        select = partial(templates.selected, names=template_names.selector_names(variant))
        names = template_names.meta_names(variant)
        with templates.importing(lambda name: select(beside[name], name).text):
            return templates.render(select(text, file), file, names)._asdict()

    return render


def _recipe_yaml(file: str, text: str, variant: dict[str, str]) -> dict[str, Any]:
    rattler_build = import_rattler_build()
    platform = platform_config(variant)
    settings = {k: [typed(v)] for k, v in variant.items() if not k.endswith("_platform")}
    _start_clock(in_python=False)
    try:
        parsed = rattler_build.Stage0Recipe.from_yaml(text, recipe_dir=".")
        config = rattler_build.RenderConfig(platform=platform)
        found = parsed.render(rattler_build.VariantConfig(settings), config)
    except Exception as error:  # It has no one class for its errors.
        raise CheckError(_located(str(error), file, text)) from None
    return {"outputs": [{"recipe": each.recipe.to_dict(), "used": each.variant} for each in found]}


def _located(error: str, file: str, text: str) -> str:
    """rattler-build's error without its Rust, at the line that it gives or quotes."""
    said = re.search(r'(?:message|reason): "((?:[^"\\]|\\.)*)"', error)
    words = re.sub(
        r"\\(.)| \(in <\w+>:\d+\)", r"\1", said[1].replace(r"\n", ". ") if said else error
    )
    quoted = [*re.findall(r"\(template: (.*)\)", words), *re.findall(r"'([^']+)'", words)[::-1]]
    places = (text.find(part) for part in (words.rpartition(": ")[2], *quoted) if part in text)
    given = re.search(r"line: (\d+)|YAML: (\d+):", error)
    line = (given[1] or given[2]) if given else text.count("\n", 0, next(places, 0)) + 1
    return f"{file}:{line}: it cannot be rendered: {words[:300]}"


def scripts(jobs: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The scripts inside a recipe.yaml. One that fails leaves the others alone."""
    for job in jobs:
        _start_clock(in_python=True)
        names = template_names.script_names(job["variant"], job["context"])
        template = templates.Rendered(job["text"], job["numbers"])
        try:
            yield templates.render(template, job["file"], names, "${{")._asdict()
        except CheckError as error:
            yield {"problem": str(error)}


def _respond(request: dict[str, Any]) -> dict[str, Any]:
    # An empty folder, since rattler-build reads the files that a recipe names.
    os.chdir(scratch := request.pop("scratch"))
    os.environ.update(HOME=scratch, TMPDIR=scratch)
    try:
        return {"results": list(scripts(**request) if "jobs" in request else recipe(**request))}
    except (CheckError, TimeoutError) as error:
        return {"error": str(error)}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        gc.collect()  # What one recipe leaves must not count against the next one's limit.


if __name__ == "__main__":
    with suppress(ValueError):  # macOS refuses this limit.
        resource.setrlimit(resource.RLIMIT_DATA, (limits.RENDER_BYTES, limits.RENDER_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ.clear()  # Python has started, and a template could print them.
    gc.freeze()
    serve(_respond)
