"""With --solve: the environments in which a recipe would be built, and what they export."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from recipe_lint.ecosystems.conda.channels.dependencies import run_exports
from recipe_lint.ecosystems.conda.channels.index import Record, ask, native_subdir
from recipe_lint.ecosystems.conda.channels.settings import load_settings
from recipe_lint.ecosystems.conda.channels.solving import virtual_packages
from recipe_lint.ecosystems.conda.recipes.exports import Export, with_exports
from recipe_lint.ecosystems.conda.specs import parse_spec
from recipe_lint.ecosystems.conda.spelling import subdir_of
from recipe_lint.model.machine import Machine
from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Requirement, canonical
from recipe_lint.support.errors import UnsolvableError


def solved_build(package: Package, beside: Sequence[Package], channels: Sequence[str]) -> Package:
    """With its real run dependencies. Raises UnsolvableError."""
    recipe = package.recipe
    assert recipe
    target = native_subdir() if package.is_noarch else subdir_of(package.platform)
    builder = subdir_of(recipe.build_platform) if recipe.build_platform else target
    siblings = {each.key for each in beside}
    exports: list[Export] = []
    versions: dict[str, str] = {}
    for environment, needs, subdir, kinds in (
        ("build", recipe.tools, builder, ("strong",)),
        ("host", recipe.host, target, ("strong", "weak")),
    ):
        asked: list[Requirement] = [need for need in needs if need.name not in siblings]
        # What a compiler exports is part of the host environment too.
        specs = tuple(need.text for need in (*asked, *(each.need for each in exports)))
        try:
            records = _solve(specs, subdir, tuple(channels)) if specs else []
        except UnsolvableError as error:
            raise UnsolvableError(str(error), environment) from None
        versions |= {canonical(record["name"]): record["version"] for record in records}
        direct = [r for r in records if canonical(r["name"]) in {need.name for need in asked}]
        for record, exported in zip(direct, run_exports(direct, load_settings()), strict=True):
            found = (spec for kind in kinds for spec in exported.get(kind, ()))
            name = canonical(record["name"])
            exports += [Export(name, parse_spec(spec, record["fn"])) for spec in found]
    resolved = replace(recipe, built_with=versions)
    return with_exports(replace(package, read_recipe=lambda: resolved), exports, beside)


@cache
def _solve(specs: tuple[str, ...], subdir: str, channels: tuple[str, ...]) -> list[Record]:
    """Variants mostly share their compilers."""
    settings, virtual = load_settings(), virtual_packages(subdir, Machine())
    doing = "solving the environments of the build"
    return ask(
        settings, settings.expand(channels), [subdir, "noarch"], specs, doing, virtual=virtual
    )
