"""conda-build's meta.yaml, once it is rendered, into the recipe model."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from recipe_lint.ecosystems.conda.recipes import fields
from recipe_lint.ecosystems.conda.recipes.fields import at, items, requirements, text_at, texts
from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles, child
from recipe_lint.ecosystems.conda.recipes.rendering import Rendering
from recipe_lint.ecosystems.conda.recipes.template_names import LATER, NO_HASH
from recipe_lint.ecosystems.conda.spelling import platform_of
from recipe_lint.model.recipe import Command, Recipe
from recipe_lint.model.report import RecipeLine
from recipe_lint.shell.reader import ScriptText
from recipe_lint.support.yaml_nodes import Node, parse_yaml, plain

_IDENTITY = (("package", "name"), ("package", "version"), ("build", "number"))


def outputs(rendering: Rendering, files: RecipeFiles) -> Iterator[Recipe]:
    """Those that this variant builds."""
    root = _parse(rendering["text"], rendering, files)
    if any(mark in rendering["text"] for mark in LATER.values()):
        text = rendering["text"]
        for mark, keys in zip(LATER.values(), _IDENTITY, strict=True):
            text = text.replace(mark, " ".join(text_at(plain(root), *keys).split())[:255] or "0")
        root = _parse(text, rendering, files)
    top = plain(root)
    if not isinstance(top, dict):
        raise root.error("this is no recipe: expected keys such as `package` and `requirements`")
    listed = child(root, "outputs")
    nodes: list[Node | None] = listed.value if listed and isinstance(listed.value, list) else []
    names = [text_at(plain(node), "name") for node in nodes if node]
    # Beside `outputs`, the top level is a package only if it needs one of them.
    needed = fields.names(at(top, "requirements", "run"))
    if not nodes or (text_at(top, "package", "name") not in names and needed.intersection(names)):
        nodes = [*nodes, None]
    for node in () if _is_skipped(top) else nodes:
        if not (node and _is_skipped(plain(node))):
            yield _output(node, root, rendering["variant"], files)


def _parse(text: str, rendering: Rendering, files: RecipeFiles) -> Node:
    return parse_yaml(text.encode(errors="replace"), files.shown, rendering["numbers"], True)


def _is_skipped(section: Any) -> bool:
    return text_at(section, "build", "skip").lower() in ("true", "yes")


def _output(
    node: Node | None, root: Node, variant: Mapping[str, str], files: RecipeFiles
) -> Recipe:
    top, own = plain(root), plain(node) if node else {}
    top_name = text_at(top, "package", "name")
    name = text_at(own, "name") or top_name
    # The output that is named as the recipe is takes from the top level what it does not say.
    inherited = top if name == top_name else {}
    build = {
        key: value
        for section in (at(inherited, "build"), at(own, "build"))
        for key, value in (section.items() if isinstance(section, dict) else ())
    }
    section = at(own, "requirements") or at(inherited, "requirements")
    version = text_at(own, "version") or text_at(top, "package", "version")
    number = fields.number(text_at(build, "number") or text_at(top, "build", "number"))
    own_lines = files.lines_of([node] if node else [])
    top_lines = files.lines_of([root], "" if inherited else "requirements")
    top_script = _script(at(top, "build"), "build.sh", top_lines, files)
    scripts = [(top_script, top_name)] if top_script else []
    if own_script := _script(at(own, "build"), text_at(own, "script"), own_lines, files):
        scripts.append((own_script, name))
    script = fields.follow(scripts, variant, version, files)
    shared = (at(top, "requirements", key) for key in ("build", "host") if top_script and node)
    recipe = Recipe(
        name=name,
        version=version,
        build=text_at(build, "string") or f"h{NO_HASH}_{number}",
        platform=platform_of("noarch" if at(build, "noarch") else variant["target_platform"]),
        rank=(-len(texts(at(build, "track_features"))), number),
        imports=fields.modules([at(at(own, "test") or at(inherited, "test"), "imports")]),
        shared_inputs=requirements(
            [s for each in shared for s in texts(each)], files.shown, variant
        ),
        script=script,
        lines=(*own_lines, *top_lines, *fields.script_lines([s for s, _ in scripts], script)),
    )
    written = "\n".join(line.text for line in (*own_lines, *(top_lines if inherited else ())))
    used = _used(variant, written + (script.text if inherited or own_script else ""))
    return with_requirements(replace(recipe, variant=used), section, build, variant, files.shown)


def with_requirements(
    recipe: Recipe, section: Any, build: Any, pins: Mapping[str, str], where: str
) -> Recipe:
    if isinstance(section, list):  # An output's short form.
        section = {"host": section, "run": section}
    tools = requirements(texts(at(section, "build")), where, pins)
    is_cross = pins.get("build_platform") not in (None, pins.get("target_platform"))
    exports = at(build, "run_exports")
    exports = [*items(exports), *items(at(exports, "weak")), *items(at(exports, "strong"))]
    return replace(
        recipe,
        tools=tools,
        # An old recipe has one environment for both, which a cross build cannot have.
        host=requirements(texts(at(section, "host")), where, pins) or (() if is_cross else tools),
        run=requirements(texts(at(section, "run")), where),
        constrains=requirements(texts(at(section, "run_constrained")), where),
        exports=requirements(texts(exports), where),
        ignored_exports=fields.names(at(build, "ignore_run_exports")),
        ignored_exporters=fields.names(at(build, "ignore_run_exports_from")),
        allowed_missing=tuple(texts(at(build, "missing_dso_whitelist"))),
    )


def _script(build: Any, file: str, own: list[RecipeLine], files: RecipeFiles) -> ScriptText | None:
    written = "\n".join(texts(at(build, "script"))) or (file if file in files.texts else "")
    if not written:
        return None
    script, settings = files.script(written, own), []
    for setting in (each for each in texts(at(build, "script_env")) if "=" in each):
        places = (line for line in own if f"{setting.partition('=')[0]}=" in line.text)
        settings.append(Command(("export", setting), next(places, script.places[0])))
    return script._replace(settings=settings)


def _used(variant: Mapping[str, str], written: str) -> dict[str, str]:
    """The settings that an output's own text names, or that its compilers stand for."""
    words = set(re.findall(r"\w+", written))
    for language in re.findall(r"compiler\(\W*(\w+)", written):
        words |= {f"{language}_compiler", f"{language}_compiler_version"}
    return {name: value for name, value in variant.items() if name in words}
