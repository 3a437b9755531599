"""The steps of the pipeline that concern recipes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from recipe_lint.checks.engine.chooser import Chooser
from recipe_lint.checks.engine.subjects import make_subject
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.linking.openings import openings
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.support.errors import CheckError, UnsolvableError
from recipe_lint.support.text import listing


class RecipeSteps:
    def __init__(
        self, options: Options, catalog: Catalog, request: ReadRequest, chooser: Chooser
    ) -> None:
        self._options, self._catalog, self._chooser = options, catalog, chooser
        self._request = request._replace(quick=False)
        # By a published build's URL, since many variants have the same predecessor.
        self._needs: dict[str, dict[str, str]] = {}

    def prepare(
        self, source: Source, names: Sequence[str]
    ) -> tuple[Source, UnsolvableError | None]:
        """With the solver's explanation, if the build's environments cannot be solved."""
        options = self._options
        if not source.unbuilt:
            return self._with_given_recipe(source, names) if options.recipe else source, None
        ecosystem = ecosystems()[source.ecosystem]
        recipes, channels = ecosystem.recipes(), self.channels_for(source)
        guessed = recipes.with_run_dependencies(source, self._catalog, None)
        is_linux = guessed.packages[0].platform.system in (None, "linux")
        if not (options.solve and ecosystem.solver_class and is_linux):
            return guessed, None
        try:
            solved = recipes.with_run_dependencies(source, self._catalog, channels)
        except UnsolvableError as error:
            return guessed, error
        return replace(solved, needed_before=self._needed_before(guessed)), None

    def channels_for(self, source: Source) -> tuple[str, ...]:
        """Those of `-c`, or else of a recipe's variant. With none, the user's settings decide."""
        recipe = source.packages[0].recipe if source.unbuilt else None
        return self._options.channels or (recipe.channels if recipe else ())

    def _with_given_recipe(self, source: Source, names: Sequence[str]) -> Source:
        path, ecosystem = self._options.recipe, ecosystems()[source.ecosystem]
        assert path
        if not (file := ecosystem.reader.recipe_at(path)):
            raise CheckError(f"--recipe {path} is no recipe of a {source.ecosystem} package")
        families = self._chooser.families(source, names)
        chosen = [package for family in families for group in family for package in group]
        recipes, variants = ecosystem.recipes(), self._options.variant_config
        found = {package: recipes.recipe_for(package, file, variants) for package in chosen}
        if not any(found.values()):
            raise CheckError(f"{file} makes no package named {listing(p.name for p in chosen)}")
        return replace(source, packages=with_recipes(source.packages, found.get))

    def _needed_before(self, source: Source) -> dict[str, str]:
        channel = ecosystems()[source.ecosystem].channel()
        catalog, elf = self._catalog, self._request.elf
        subject = make_subject(source, source.packages, catalog, elf)
        build = subject.gpu_major and channel.last_published(subject, self.channels_for(source))
        if not build:
            return {}
        if build["url"] not in self._needs:
            earlier = channel.read_build(build, self._request, None)
            subject = make_subject(earlier, earlier.packages, catalog, elf)
            names = []
            for path, _, facts, package in subject.binaries.values():
                opened = openings(path, facts, package, subject, catalog)
                names += [
                    *facts.needed,
                    *(o.names[0] for o in opened if o.need == "required" and not o.names[1:]),
                ]
            needed = (
                name for name in names if catalog.gpu_library(name) and not catalog.is_driver(name)
            )
            own = {path.rpartition("/")[2] for path in earlier.packages[0].paths}
            self._needs[build["url"]] = {name: build["fn"] for name in needed if name not in own}
        return self._needs[build["url"]]


def with_recipes(
    packages: Iterable[Package], recipe_of: Callable[[Package], Recipe | None]
) -> tuple[Package, ...]:
    def with_recipe(package: Package) -> Package:
        recipe = recipe_of(package)
        return replace(package, read_recipe=lambda: recipe) if recipe else package

    return tuple(map(with_recipe, packages))
