"""`--recipe`: the recipe of a built package that has none within reach."""

from collections.abc import Sequence
from pathlib import Path

from recipe_lint.ecosystems.conda.recipes.embedded import embedded_recipe, made_by
from recipe_lint.ecosystems.conda.recipes.feedstock import recipe_source, texts_in
from recipe_lint.ecosystems.conda.recipes.template_names import NO_HASH
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.requirement import canonical
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import matches


def recipe_for(package: Package, file: Path, variant_files: Sequence[Path]) -> Recipe | None:
    """None if the recipe makes no package of that name."""
    texts = texts_in(file.parent)
    if made_by(texts):
        recipe = embedded_recipe(package.name, package.variant, texts)
        return recipe if canonical(recipe.name) == package.key else None
    builds = recipe_source(file, variant_files).all_builds()
    named = [each for each in builds if canonical(each.name) == package.key]
    fitting = [each for each in named if _may_have_made(each, package)]
    exact = [r for r in fitting if matches(package.build, [r.build.replace(NO_HASH, "*")])]
    candidates = exact or fitting
    if named and len({_essence(each) for each in candidates}) != 1:
        count = "several variants make" if candidates else "no variant makes"
        advice = "name the one that it was built with, with -m FILE"
        raise CheckError(f"{file}: {count} {package} {package.build}; {advice}")
    return next(iter(candidates), None)


def _may_have_made(recipe: Recipe, package: Package) -> bool:
    """A pinned requirement that the package also depends on must allow the same release."""
    pinned = ((need, other) for need in recipe.host for other in package.requirements_on(need.name))
    agrees = all(need.range.reaches(other.range.low) for need, other in pinned)
    return (recipe.version, recipe.platform) == (package.version, package.platform) and agrees


def _essence(recipe: Recipe) -> tuple[object, ...]:
    """What the rules would read of it."""
    reached = tuple(command.line for command in recipe.script.commands)
    return tuple(need.name for need in recipe.run), recipe.contents, reached
