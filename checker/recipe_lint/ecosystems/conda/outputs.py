"""A recipe's outputs as packages, with the run dependencies that their build would add."""

from collections.abc import Sequence
from dataclasses import replace

from recipe_lint.ecosystems.conda.recipes.exports import from_table, with_exports
from recipe_lint.ecosystems.conda.recipes.feedstock import recipe_targets
from recipe_lint.ecosystems.conda.recipes.given import recipe_for
from recipe_lint.ecosystems.interface import Recipes
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.source import Source


class CondaRecipes(Recipes):
    targets = staticmethod(recipe_targets)
    recipe_for = staticmethod(recipe_for)

    def with_run_dependencies(
        self, source: Source, catalog: Catalog, channels: Sequence[str] | None
    ) -> Source:
        everyone = (*source.packages, *source.built_beside)
        if channels is None:
            own, *others = (with_exports(p, from_table(p, catalog), everyone) for p in everyone)
        else:
            from recipe_lint.ecosystems.conda.channels.environments import solved_build

            own, *others = (solved_build(package, everyone, channels) for package in everyone)
        return replace(source, packages=(own,), built_beside=tuple(others))
