"""A recipe on disk, as one target for each output of each variant."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from recipe_lint.ecosystems.conda.recipes.embedded import embedded_source, made_by
from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles, as_text
from recipe_lint.ecosystems.conda.recipes.rendering import NamedText
from recipe_lint.ecosystems.conda.recipes.source import RecipeSource, Variant
from recipe_lint.ecosystems.conda.specs import RECIPE_FILE
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe, Unbuilt
from recipe_lint.model.requirement import canonical
from recipe_lint.model.source import VIRTUAL_PREFIX, ReadRequest, Source, Target
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError, NothingAppliesError

_ROOTS = (".git", "conda-forge.yml", ".ci_support")
_OWN_VARIANT_FILES = ("conda_build_config.yaml", "variants.yaml", "variant_config.yaml")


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
    """A recipe's YAML files and scripts, down to one folder below it."""
    paths = (path for pattern in ("*", "[!.]*/*sh", "parent/*") for path in folder.glob(pattern))
    names = sorted({str(path.relative_to(folder)) for path in paths if path.is_file()})
    return {name: read_text(folder / name, folder) for name in filter(RECIPE_FILE.fullmatch, names)}


def recipe_source(file: Path, variant_files: Sequence[Path]) -> RecipeSource:
    folder = file.parent
    texts, name = texts_in(folder), file.name
    own = [(str(folder / each), texts[each]) for each in _OWN_VARIANT_FILES if each in texts]
    paths = variant_files or _feedstock_variants(folder)
    given: list[NamedText] = [(str(path), read_text(path, folder)) for path in paths]
    if made := made_by(texts):  # It is unpacked from a package, with the variant of that build.
        source = embedded_source(made, {}, texts, str(folder))
        return replace(source, variant_files=given, defaults=own, made=None) if given else source
    return RecipeSource(RecipeFiles(texts, name, str(folder)), given, own)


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
    if not targets:
        raise NothingAppliesError("the recipe skips every variant that was rendered")
    return targets


def _targets(variant: Variant, files: RecipeFiles) -> Iterator[Target]:
    packages = tuple(unbuilt_package(recipe, files) for recipe in variant.outputs)
    for package in packages:
        label = f"{files.shown} ({', '.join(filter(None, (str(package), variant.label)))})"
        source = Source(label, "conda", MemoryTree(), (package,), VIRTUAL_PREFIX, installed=False)
        unbuilt = Unbuilt(files.shown, variant.label)
        others = tuple(each for each in packages if each is not package)
        source = replace(source, quick=True, unbuilt=unbuilt, built_beside=others)
        yield Target(
            label, partial(_as_read, source), output=package.key, recipe_folder=Path(files.folder)
        )


def _as_read(source: Source, request: ReadRequest) -> Source:
    return source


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
