"""A subject among its dependencies: as they are declared, solved, read or installed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from recipe_lint.binaries.dependency_tree import DependencyTree
from recipe_lint.checks.base import Context, make_context
from recipe_lint.checks.engine.subjects import group_of, make_environment, make_subject
from recipe_lint.ecosystems.interface import Providers, ecosystems
from recipe_lint.linking.analysis import Analysis, analyse
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.machine import Machine
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.source import ReadRequest, Solution, Source
from recipe_lint.pipeline.recipes import with_recipes
from recipe_lint.support.errors import UnsolvableError
from recipe_lint.support.text import matches
from recipe_lint.vendors.interface import vendors


def solve(source: Source, providers: Providers) -> tuple[Providers, str | None]:
    """With the solution, and what `Context.unsolvable` is to say."""
    try:
        solution = ecosystems()[source.ecosystem].solver(source, providers).solve()
    except UnsolvableError as error:
        # The solution for a machine that is new enough shows which packages need what.
        is_described = providers.machine.glibc or providers.machine.driver
        other = solve(source, providers._replace(machine=Machine()))[0] if is_described else None
        return providers._replace(solution=other.solution if other else None), str(error)
    return providers._replace(solution=solution), "" if solution else None


class Surroundings:
    def __init__(self, catalog: Catalog, request: ReadRequest) -> None:
        self._catalog, self._request = catalog, request

    def context(
        self, source: Source, packages: Sequence[Package], providers: Providers, options: Options
    ) -> Context:
        solution, is_linux = providers.solution, packages[0].platform.system in (None, "linux")
        if solution and options.deep and is_linux and not source.unbuilt:
            analysis = self._deep(source, packages, solution, providers, options)
        else:
            provision = ecosystems()[source.ecosystem].provision
            source = provision.among(source, solution, None) if solution else source
            analysis = self._analyse(source, packages, providers, options)
        return make_context(analysis, options, providers=providers)

    def installed(self, context: Context, scratch: Path) -> Context:
        """The same subject, after installing it under `scratch`."""
        catalog, request, original = self._catalog, self._request.elf, context.subject
        archive = context.source.archive or context.source
        source = ecosystems()[archive.ecosystem].solver(archive, context.providers).install(scratch)
        # Installing drops the recipe and its variant, and with that one of the claims.
        recipes = {package.key: package.recipe for package in original.packages}
        source = replace(
            source, packages=with_recipes(source.packages, lambda p: recipes.get(p.key))
        )
        packages = group_of(source, catalog, original.packages[0].name)
        subject = make_subject(source, packages, catalog, request)
        subject = replace(subject, gpu=original.gpu, claims=original.claims)
        analysis = analyse(subject, make_environment(subject, catalog, request), catalog)
        return make_context(analysis, context.options, is_for_packager=True)

    def _analyse(
        self, source: Source, packages: Sequence[Package], providers: Providers, options: Options
    ) -> Analysis:
        catalog, request = self._catalog, self._request.elf
        subject = make_subject(source, packages, catalog, request, options.expect)
        return analyse(subject, make_environment(subject, catalog, request, providers), catalog)

    def _deep(
        self,
        source: Source,
        own: Sequence[Package],
        solution: Solution,
        providers: Providers,
        options: Options,
    ) -> Analysis:
        assert isinstance(source.tree, MemoryTree)
        # As in an environment, the other parts of its framework are one subject with it.
        everyone = replace(source, packages=(*source.packages, *solution.packages), is_deep=True)
        parts = group_of(everyone, self._catalog, own[0].name)
        packages = parts if set(own) <= set(parts) else own
        in_full = [*packages, *(self._gpu_builds(solution) if options.gpu_archs else ())]
        tree = DependencyTree(source.tree, solution.dependencies, self._request, in_full)
        among = partial(ecosystems()[source.ecosystem].provision.among, source, solution, tree)
        return tree.settle(lambda: self._analyse(among(), packages, providers, options))

    def _gpu_builds(self, solution: Solution) -> list[Package]:
        """The dependencies whose GPU code is held against the machine's GPUs."""
        others = (p for p in solution.packages if not matches(p.key, self._catalog.vendor_packages))
        return [p for p in others if any(each.claims([p], None) for each in vendors().values())]
