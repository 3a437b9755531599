"""A recipe on disk, as one target for each output of each variant."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from recipe_lint.ecosystems.conda.recipes.embedded import embedded_source, made_by
from recipe_lint.ecosystems.conda.recipes.fields import at, text_at
from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles, as_text
from recipe_lint.ecosystems.conda.recipes.rendering import NamedText
from recipe_lint.ecosystems.conda.recipes.source import RecipeSource, Variant
from recipe_lint.ecosystems.conda.spelling import require_utf8
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe, Unbuilt
from recipe_lint.model.requirement import canonical
from recipe_lint.model.source import Target
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError, NothingAppliesError
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.support.yaml_nodes import parse_yaml, plain

_ROOTS = (".git", "conda-forge.yml", ".ci_support")
_OWN_VARIANT_FILES = ("conda_build_config.yaml", "variants.yaml", "variant_config.yaml")
_OWN_FILES = (
    *("recipe.yaml", "rendered_recipe.yaml", "meta.yaml", "meta.yaml.template", "build.sh"),
    *_OWN_VARIANT_FILES,
)
_IMPORT = re.compile(r"""\{%[-+\s]*(?:import|from|include|extends)\s+["']([^"']+)""")


def read_text(path: Path, recipe_folder: Path) -> str:
    if not path.is_file():
        raise CheckError(f"there is no file {path}")
    _require_inside(path, _feedstock_of(recipe_folder))
    with path.open("rb") as file:
        content = file.read(limits.TEXT_BYTES + 1)
    if len(content) > limits.TEXT_BYTES:
        raise CheckError(f"{path} is larger than the limit of {limits.TEXT_BYTES} bytes")
    return as_text(content)


def _feedstock_of(recipe_folder: Path) -> Path:
    """The repository that a recipe belongs to. Its author can put any link in there."""
    folder = Path(os.path.abspath(recipe_folder))
    marked = (p for p in (folder, *folder.parents) if any(os.path.lexists(p / m) for m in _ROOTS))
    return next(marked, folder.parent if folder.name == "recipe" else folder)


def _require_inside(path: Path, feedstock: Path) -> None:
    """A template can print whatever is read. Git keeps a CI job's token in a hidden folder."""
    named, real, root = Path(os.path.abspath(path)), path.resolve(), feedstock.resolve()
    if not named.is_relative_to(feedstock) or real == root / named.relative_to(feedstock):
        return
    parts = real.relative_to(root).parts if real.is_relative_to(root) else [".."]
    if any(part.startswith(".") and part != ".ci_support" for part in parts):
        raise CheckError(
            f"{path} is a link that leads out of {feedstock} or to a hidden file, so it is not "
            "followed; put a copy in its place"
        )


def texts_in(folder: Path) -> dict[str, str]:
    """A recipe's own files and its scripts, down to one folder below it, and its templates.

    A script that cannot be read is refused only if the recipe names it.
    """
    texts: dict[str, str] = {}
    refused: dict[str, CheckError] = {}
    paths = (path for pattern in ("*", "[!.]*/*") for path in folder.glob(pattern))
    names = sorted({str(path.relative_to(folder)) for path in paths if path.is_file()})
    for name in names:
        if name.removeprefix("parent/") in _OWN_FILES:
            texts[name] = read_text(folder / name, folder)
        elif name.endswith((".sh", ".bash")):
            try:
                texts[name] = read_text(folder / name, folder)
            except CheckError as error:
                refused[name] = error
    for name, failure in refused.items():
        if any(Path(name).name in text for text in texts.values()):
            raise failure
    unsearched = [text for name, text in texts.items() if "meta.yaml" in name]
    while unsearched:
        for name in set(_IMPORT.findall(unsearched.pop())).intersection(names) - texts.keys():
            texts[name] = read_text(folder / name, folder)
            unsearched.append(texts[name])
    return texts


def recipe_source(file: Path, variant_files: Sequence[Path]) -> RecipeSource:
    folder = file.parent
    texts, name = texts_in(folder), file.name
    own = [(str(folder / each), texts[each]) for each in _OWN_VARIANT_FILES if each in texts]
    paths = variant_files or _feedstock_variants(folder)
    given: list[NamedText] = [(str(path), read_text(path, folder)) for path in paths]
    if made := made_by(texts):  # It is unpacked from a package, with the variant of that build.
        source = embedded_source(made, {}, texts, str(folder))
        return replace(source, variant_files=given, defaults=own, made=None) if given else source
    files = RecipeFiles(texts, name, str(folder))
    return RecipeSource(files, given, own, build_platforms=_build_platforms(folder))


def _build_platforms(folder: Path) -> dict[str, str] | None:
    """Only conda-forge.yml says which of a feedstock's platforms are cross-built."""
    file = Path(os.path.normpath(folder / "../conda-forge.yml"))
    if not file.is_file():
        return None
    require_utf8(text := read_text(file, folder), str(file))
    table = at(plain(parse_yaml(text.encode(), str(file), last_key_wins=True)), "build_platform")
    targets = table if isinstance(table, dict) else ()
    pairs = ((name, text_at(table, name) or name) for name in targets)
    return {target.replace("_", "-"): builder.replace("_", "-") for target, builder in pairs}


def _feedstock_variants(folder: Path) -> list[Path]:
    support = Path(os.path.normpath(folder / "../.ci_support"))
    linux = sorted(support.glob("linux*.yaml"))
    if not linux and any(support.glob("*.yaml")):
        raise NothingAppliesError(f"{support} has no Linux variant")
    return linux


def recipe_targets(file: Path, variant_files: Sequence[Path]) -> list[Target]:
    source = recipe_source(file, variant_files)
    targets = [each for variant in source.variants() for each in _targets(variant, source.files)]
    targets = [each for each in targets if not source.made or each.output == canonical(source.made)]
    failed = (variant for variant in source.variants() if variant.problem)
    for problem, same in grouped(failed, lambda variant: str(variant.problem)).items():
        label = f"{source.files.shown} ({listing((each.label for each in same), 2)})"
        targets.append(Target.failing(label, CheckError(problem)))
    if not targets:
        raise NothingAppliesError("the recipe skips every variant that was rendered")
    return targets


def _targets(variant: Variant, files: RecipeFiles) -> Iterator[Target]:
    packages = tuple(unbuilt_package(recipe, files) for recipe in variant.outputs)
    for package in packages:
        label = f"{files.shown} ({', '.join(filter(None, (str(package), variant.label)))})"
        others = tuple(each for each in packages if each is not package)
        unbuilt = Unbuilt(files.shown, variant.label)
        yield Target.of_recipe(label, package, unbuilt, others, Path(files.folder))


def unbuilt_package(recipe: Recipe, files: RecipeFiles) -> Package:
    """Its dependencies still lack the run exports."""
    if not recipe.name or not recipe.version:
        raise CheckError(f"{files.shown}:1: a recipe needs a package name and a version")
    return Package(
        name=recipe.name,
        version=recipe.version,
        ecosystem="conda",
        build=recipe.build,
        platform=recipe.platform,
        is_noarch=recipe.platform.system is None,
        depends=recipe.run,
        constrains=recipe.constrains,
        variant=recipe.variant,
        read_recipe=lambda: recipe,
    )
