"""rattler-build's recipe.yaml, once it is rendered, into the recipe model.

The rendered form has no line numbers, so the lines come from the source.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from recipe_lint.ecosystems.conda.recipes import fields
from recipe_lint.ecosystems.conda.recipes.contents import declared_contents
from recipe_lint.ecosystems.conda.recipes.fields import at, items, requirements, text_at, texts
from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles, child
from recipe_lint.ecosystems.conda.recipes.rendering import render_scripts
from recipe_lint.ecosystems.conda.spelling import platform_of
from recipe_lint.model.recipe import Command, Recipe
from recipe_lint.model.report import RecipeLine
from recipe_lint.model.requirement import Requirement
from recipe_lint.shell.reader import ScriptText
from recipe_lint.support.yaml_nodes import Node, parse_yaml, plain

_EXPRESSION = re.compile(r"\$\{\{([^{}]*)\}\}")
_TEMPLATE = re.compile(r"\$\{\{|\{%")
_LONGEST_NAME = 256


class Output(NamedTuple):
    """As rattler-build has rendered it."""

    recipe: Any
    variant: Mapping[str, str]
    # The part of the variant that it uses.
    used: Mapping[str, str]
    # With no script of its own it runs build.sh, as each of several outputs once did.
    runs_build_sh: bool = True


def recipes(outputs: Sequence[Output], files: RecipeFiles) -> list[Recipe]:
    """All at once, since their scripts are templates too and take one request to the worker."""
    root = parse_yaml(files.text.encode(), files.shown)
    lines = [_own_lines(each.recipe, root, files) for each in outputs]
    scripts = [list(_scripts(each, own, files)) for each, own in zip(outputs, lines, strict=True)]
    jobs = [
        {"file": script.places[0].file, "text": script.text, "variant": output.variant}
        | {"numbers": [place.line for place in script.places], "context": _context(output.recipe)}
        for output, own in zip(outputs, scripts, strict=True)
        for script in own
        if _TEMPLATE.search(script.text)
    ]
    rendered = iter(render_scripts(jobs, files))
    return [
        _recipe(output, own_lines, *_filled_in(own, rendered), files)
        for output, own_lines, own in zip(outputs, lines, scripts, strict=True)
    ]


def _filled_in(
    scripts: Sequence[ScriptText], rendered: Iterator[dict[str, Any]]
) -> tuple[list[ScriptText], list[str]]:
    """The scripts that could be rendered, and why the others could not."""
    ready, problems = [], []
    for script in scripts:
        result = next(rendered) if _TEMPLATE.search(script.text) else None
        if result is None:
            ready.append(script)
        elif "problem" in result:
            problems.append(result["problem"])
        else:
            by_number = {place.line: place for place in script.places}
            places = [by_number[number] for number in result["numbers"]]
            ready.append(script._replace(text=result["text"], places=places))
    return ready, problems


def _context(recipe: Any) -> dict[str, Any]:
    context = at(recipe, "context")
    truths = {"true": True, "false": False}
    pairs = context.items() if isinstance(context, dict) else ()
    return {k: truths.get(v, v) if isinstance(v, str) else v for k, v in pairs}


def _stages(recipe: Any) -> list[Any]:
    """The staging outputs that it is cut from, then itself."""
    return [*items(at(recipe, "staging_caches")), *items(at(recipe, "cache")), recipe]


def _recipe(
    output: Output,
    lines: list[RecipeLine],
    scripts: list[ScriptText],
    problems: list[str],
    files: RecipeFiles,
) -> Recipe:
    recipe, build = output.recipe, at(output.recipe, "build")
    name, version = text_at(recipe, "package", "name"), text_at(recipe, "package", "version")
    takes_exports = text_at(recipe, "inherits_from", "inherit_run_exports").lower() != "false"
    sections = [at(stage, "requirements") for stage in _stages(recipe)]

    def specs(*keys: str, first: int = -1, pins: bool = False) -> tuple[Requirement, ...]:
        written = (_spec(each) for part in sections[first:] for each in items(at(part, *keys)))
        return requirements(texts(list(written)), files.shown, output.variant if pins else None)

    def ignored(key: str) -> frozenset[str]:
        return frozenset(need.name for need in specs("ignore_run_exports", key, first=0))

    script = fields.follow([(each, name) for each in scripts], output.variant, version, files)
    target = "noarch" if at(build, "noarch") else output.variant.get("target_platform", "noarch")
    demotion = text_at(build, "variant", "down_prioritize_variant").lstrip("-")
    return Recipe(
        name=name,
        version=version,
        build=text_at(build, "string"),
        platform=platform_of(target),
        rank=(-fields.number(demotion), fields.number(text_at(build, "number"))),
        variant=output.used,
        tools=specs("build", first=0 if takes_exports else -1, pins=True),
        host=specs("host", first=0 if takes_exports else -1, pins=True),
        shared_inputs=() if takes_exports else (*specs("build", first=0), *specs("host", first=0)),
        run=specs("run"),
        constrains=specs("run_constraints"),
        exports=(*specs("run_exports", "weak"), *specs("run_exports", "strong")),
        ignored_exports=ignored("by_name"),
        ignored_exporters=ignored("from_package"),
        allowed_missing=tuple(texts(at(build, "dynamic_linking", "missing_dso_allowlist"))),
        contents=tuple(declared_contents(items(at(recipe, "tests")))),
        imports=fields.modules(
            at(test, "python", "imports") for test in items(at(recipe, "tests"))
        ),
        script=script._replace(gaps=(*problems, *script.gaps)),
        lines=(*lines, *fields.script_lines(scripts, script)),
    )


def _spec(written: Any) -> Any:
    """A pin comes out as a bare name, since no rule needs its versions."""
    pin = at(written, "pin_subpackage") or at(written, "pin_compatible")
    return at(pin, "name") if pin else written


def _scripts(output: Output, own: list[RecipeLine], files: RecipeFiles) -> Iterator[ScriptText]:
    for stage in _stages(output.recipe):
        written = at(stage, "build", "script")
        parts = texts(written) or texts(at(written, "content")) or texts(at(written, "file"))
        if not parts and not (output.runs_build_sh and "build.sh" in files.texts):
            continue
        script, variables = files.script("\n".join(parts) or "build.sh", own), at(written, "env")
        settings = []
        for name in variables if isinstance(variables, dict) else ():
            place = next((line for line in own if f" {name}:" in line.text), script.places[0])
            settings.append(Command(("export", f"{name}={text_at(variables, name)}"), place))
        yield script._replace(settings=settings)


def _own_lines(recipe: Any, root: Node, files: RecipeFiles) -> list[RecipeLine]:
    """Its own, then those of its staging outputs, then the top level's."""
    nodes, context = list(_output_nodes(child(root, "outputs"))), _context(recipe)
    if not context:
        context = _context(plain(root))
    wanted = [("package", text_at(recipe, "package", "name"))]
    wanted += [("staging", text_at(stage, "name")) for stage in _stages(recipe)[:-1]]
    lines = []
    for kind, name in wanted:
        scores = [_likeness(text_at(plain(node), kind, "name"), name, context) for node in nodes]
        best = [node for node, score in zip(nodes, scores, strict=True) if score == max(1, *scores)]
        # Where two outputs may be the one, no line is better than a wrong one.
        lines += files.lines_of(best) if len(best) == 1 else []
    return [*lines, *files.lines_of([root]), *files.lines_of(filter(None, [child(root, "cache")]))]


def _output_nodes(node: Node | None) -> Iterator[Node]:
    """Whichever way their conditions go."""
    if node and isinstance(node.value, list):
        for item in node.value:
            yield from _output_nodes(item)
    elif child(node, "if"):
        yield from _output_nodes(child(node, "then"))
        yield from _output_nodes(child(node, "else"))
    elif node:
        yield node


def _likeness(written: str, name: str, context: Mapping[str, Any]) -> int:
    """0 if a name as written cannot be `name`, and higher the less of it is left to guess."""

    def value(expression: re.Match[str]) -> str:
        return text_at(context, expression[1].partition("|")[0].strip()) or "*"

    pattern = _EXPRESSION.sub(value, written[:_LONGEST_NAME])
    pattern = _EXPRESSION.sub("*", pattern[:_LONGEST_NAME]).lower()
    if not written or not fnmatchcase(name.lower(), pattern):
        return 0
    return 1 + len(pattern.replace("*", "")) + ("*" not in pattern)
