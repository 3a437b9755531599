"""The recipe that a built package carries in `info/recipe/`.

The build tool's own rendering says what the package was given. The source says where.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from recipe_lint.ecosystems.conda.recipes import fields, meta_yaml, recipe_yaml
from recipe_lint.ecosystems.conda.recipes.fields import at, items, requirements, text_at, texts
from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles
from recipe_lint.ecosystems.conda.recipes.source import RecipeSource
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.requirement import canonical
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.yaml_nodes import parse_yaml, plain

# What the maintainer wrote, under the names that the tools give it, and under its own.
_SOURCES = {
    "parent/meta.yaml": "meta.yaml",
    "recipe.yaml": "recipe.yaml",
    "meta.yaml.template": "meta.yaml",
    "meta.yaml": "meta.yaml",
}
_RENDERED_BY_CONDA_BUILD = "# This file created by conda-build"
# Most of rattler-build's rendering is the solved packages' records. Only their file names count.
_RECORD_DETAIL = re.compile(r"(?m)^    - .*\n(?:      .*\n)*?      fn: (.*)\n(?:      .*\n)*")


def embedded_recipe(name: str, variant: Mapping[str, str], texts_in: Mapping[str, str]) -> Recipe:
    """`variant` is the part of it that the package's own metadata has."""
    stored, source = _stored_name(texts_in), embedded_source(name, variant, texts_in)
    is_rendered = stored != "meta.yaml" or source.files.text.startswith(_RENDERED_BY_CONDA_BUILD)
    try:
        if stored == "recipe.yaml" and "rendered_recipe.yaml" in texts_in:
            return _from_rattler_build(texts_in["rendered_recipe.yaml"], source)
        recipe = _from_source(name, variant, source)
        if stored != "recipe.yaml" and "meta.yaml" in texts_in:
            return (
                _from_conda_build(recipe, texts_in["meta.yaml"]) if is_rendered else _pinned(recipe)
            )
        return recipe
    except CheckError as error:
        return Recipe(problem=str(error))


def _stored_name(texts_in: Mapping[str, str]) -> str:
    return next((each for each in _SOURCES if each in texts_in), "meta.yaml")


def embedded_source(
    name: str, variant: Mapping[str, str], texts_in: Mapping[str, str], folder: str = ""
) -> RecipeSource:
    """With each file under the name that it has in the feedstock."""
    stored = _stored_name(texts_in)
    own = {path.removeprefix("parent/"): texts_in[path] for path in sorted(texts_in, key=len)}
    files = RecipeFiles(
        own | {_SOURCES[stored]: texts_in.get(stored, "")}, _SOURCES[stored], folder
    )
    settings = "variant_config.yaml" if stored == "recipe.yaml" else "conda_build_config.yaml"
    given = (settings, texts_in.get(settings, ""))
    return RecipeSource(files, [given], [("hash_input.json", json.dumps(variant))], name)


def made_by(texts_in: Mapping[str, str]) -> str | None:
    """The name of the package, if these files are the ones that a build tool has put into it."""
    is_meta = texts_in.get("meta.yaml", "").startswith(_RENDERED_BY_CONDA_BUILD)
    rendered = texts_in.get("meta.yaml" if is_meta else "rendered_recipe.yaml", "")
    match = re.search(r"(?m)^ *package:\n +name: (\S+)", rendered)
    return match[1].strip("'\"") if match else None


def _from_source(name: str, variant: Mapping[str, str], source: RecipeSource) -> Recipe:
    files, problem = source.files, None
    try:
        outputs = source.all_builds() if files.text else []
        named = [each for each in outputs if canonical(each.name) in (canonical(name), "")]
        if len({each.lines for each in named}) == 1:
            return named[0]
    except CheckError as error:
        log.debug("the recipe of %s cannot be rendered: %s", name, error)
        problem = str(error)
    # Its lines and its build.sh can still be read.
    if files.name == "recipe.yaml":
        output = recipe_yaml.Output({"package": {"name": name}}, variant, variant)
        recipe = recipe_yaml.recipes([output], files)[0]
    else:
        scripts = [files.script("build.sh", [])] if "build.sh" in files.texts else []
        script = fields.follow([(each, name) for each in scripts], variant, "", files)
        recipe = Recipe(script=script, lines=tuple(fields.script_lines(scripts, script)))
    unknown = f"{files.name} has no single output named {name}" if files.text else None
    return replace(recipe, name="", problem=problem or unknown)


def _pinned(recipe: Recipe) -> Recipe:
    """With the versions of those requirements that name one build."""
    exact = (need for need in (*recipe.tools, *recipe.host) if need.build and "*" not in need.text)
    return replace(recipe, built_with={need.name: need.text.split()[1] for need in exact})


def _from_conda_build(recipe: Recipe, text: str) -> Recipe:
    rendered = plain(parse_yaml(text.encode(), "meta.yaml", last_key_wins=True))
    if not (name := text_at(rendered, "package", "name")):
        return recipe
    sections = at(rendered, "requirements"), at(rendered, "build")
    final = _pinned(meta_yaml.with_requirements(recipe, *sections, {}, "meta.yaml"))
    # Its `build` and `host` are whole environments, and not what the maintainer asked for.
    return replace(final, name=name, tools=recipe.tools, host=recipe.host)


def _from_rattler_build(text: str, source: RecipeSource) -> Recipe:
    head, marker, solved = text.partition("\nfinalized_dependencies:")
    text = head + marker + _RECORD_DETAIL.sub(r"    - \1\n", solved)
    rendered = plain(parse_yaml(text.encode(), "rendered_recipe.yaml"))
    settings = at(rendered, "build_configuration", "variant")
    variant = (
        {name: text_at(settings, name) for name in settings} if isinstance(settings, dict) else {}
    )
    output = recipe_yaml.Output(at(rendered, "recipe"), variant, variant)
    recipe = recipe_yaml.recipes([output], source.files)[0]
    stages = [at(rendered, f"finalized_{kind}dependencies") for kind in ("cache_", "")]
    solved_files = (at(stage, part, "resolved") for stage in stages for part in ("build", "host"))
    builds = (name.rsplit("-", 2) for files in solved_files for name in texts(files))
    run = texts([_final_spec(each) for each in items(at(stages[-1], "run", "depends"))])
    return replace(
        recipe,
        run=requirements(run, "rendered_recipe.yaml") or recipe.run,
        built_with={canonical(parts[0]): parts[1] for parts in builds if parts[1:]},
        with_settings=partial(source.outputs_with, 0),
    )


def _final_spec(entry: Any) -> Any:
    return at(entry, "spec") or at(entry, "source")
