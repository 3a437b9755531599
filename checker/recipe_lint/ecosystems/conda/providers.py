"""Who provides what around a conda package: in a prefix, by a solve, or by the table."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from recipe_lint.ecosystems.conda.python_metadata import python_conflicts
from recipe_lint.ecosystems.interface import NEEDS_PROVIDERS, Addition, Providers, Provision
from recipe_lint.ecosystems.pip.installed import find_site_folders
from recipe_lint.linking.analysis import Situation
from recipe_lint.linking.environment import Environment, Folder, Via, dependency_closure
from recipe_lint.linking.openings import openings, usual_libraries
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.requirement import Platform
from recipe_lint.model.source import Solution, Source
from recipe_lint.model.tree import FileTree
from recipe_lint.model.verdict import Lack, Wanted, unknown
from recipe_lint.support.text import listing, matches

_PYTHON_RPATH = Via("program", "Python's own DT_RPATH")
_ASSUMED_RPATH = Via("assumed", "the DT_RPATH that a conda program would pass on")


class CondaProvision(Provision):
    opens_bare_names = True

    def among(self, source: Source, solution: Solution, deep: FileTree | None) -> Source:
        if not deep:
            return source  # `surround` adds the names of their files.
        python = f"{source.prefix}/bin/python"
        return replace(
            super().among(source, solution, deep),
            site_folders=tuple(find_site_folders(deep, source.prefix)),
            python=python if deep.find(python) else None,
        )

    def surround(self, bare: Situation, providers: Providers) -> Environment:
        if not bare.source.has_dependencies:
            return _around_archive(bare, providers)
        environment = super().surround(bare, providers)
        has_python = any(package.key == "python" for package in environment.closure)
        return replace(
            environment,
            python=bare.source.python if has_python else None,
            program_rpath=_program_rpath(bare.source, has_python),
            optional_packages=providers.solution.optional if providers.solution else (),
        )

    def provider_of(self, path: str, known_as: str | None, situation: Situation) -> str | None:
        return next(
            iter(situation.catalog.providers_of(path, situation.subject.likely_major)), None
        )

    def why_unprovided(self, wanted: Wanted, situation: Situation) -> Lack | None:
        doubt = None if situation.environment.is_complete else _unknown_provider(wanted, situation)
        return unknown(doubt) if doubt else None

    def how_to_add(self, provider: str, situation: Situation) -> Addition:
        """A library is best had as the export of its host package, which also pins it."""
        table, recipe = situation.catalog.known_packages, situation.subject.packages[0].recipe
        exporters = [
            n for n in table if table[n].exports == provider and not table[n].exports_strongly
        ]
        if recipe and provider in recipe.ignored_exports:
            return Addition("export-ignored", provider)
        if recipe and (ignored := recipe.ignored_exporters.intersection(exporters)):
            return Addition("export-ignored", min(ignored))
        # Where it is built against already, the export does not come.
        if not exporters or (recipe and any(need.name in exporters for need in recipe.host)):
            return Addition("default", provider)
        return Addition("through-host", exporters[0])

    def glibc_requirement(self, version: str) -> tuple[str, ...]:
        return (f"__glibc >={version}",)

    metadata_conflicts = staticmethod(python_conflicts)


def _around_archive(bare: Situation, providers: Providers) -> Environment:
    """The dependencies' files are known by name alone: from a solve, or else from the table."""
    subject, tree, solved = bare.subject, bare.environment.tree, providers.solution
    assert isinstance(tree, MemoryTree)
    if solved:
        dependencies = [*solved.packages, *solved.optional]
    else:
        others = providers.siblings.needed_by(subject.packages[0])
        siblings = _installable_with(subject.packages[0], others)
        built_here = dependency_closure(subject.packages, siblings) - set(subject.packages)
        dependencies = [*sorted(built_here, key=str), *_from_table(bare, built_here)]
    packages = (*subject.packages, *dependencies)
    return replace(
        bare.environment,
        tree=tree.with_listed(path for package in dependencies for path in package.paths),
        is_complete=solved is not None,
        packages=packages,
        closure=dependency_closure(subject.packages, packages) if solved else frozenset(packages),
        program_rpath=_program_rpath(bare.source, any(p.key == "python" for p in packages)),
    )


def _unknown_provider(wanted: Wanted, situation: Situation) -> str | None:
    """Why the table cannot rule out that a declared dependency has it."""
    catalog, packages = situation.catalog, situation.environment.closure
    if wanted.provider is None:
        return f"the provider table does not know {{names}}; {NEEDS_PROVIDERS}"
    conditional = (need for package in packages for need in package.depends if need.is_conditional)
    if wanted.provider in catalog.known_closure(conditional):
        return f"only a dependency with a condition brings {{names}}; {NEEDS_PROVIDERS}"
    if wanted.is_gpu:
        suspects = {need.name for need in catalog.gpu_dependencies(packages)}
    else:
        suspects = {package.key for package in packages} - set(catalog.known_packages)
    # The files of the subject and its siblings are known; the table's packages have no version.
    others = sorted(suspects - {package.key for package in packages if package.version})
    return f"{{names}} may come with {listing(others)}; {NEEDS_PROVIDERS}" if others else None


def _program_rpath(source: Source, has_python: bool) -> tuple[Folder, ...]:
    via = _PYTHON_RPATH if has_python else _ASSUMED_RPATH
    return (Folder(posixpath.join(source.prefix, "lib"), via),)


def _installable_with(package: Package, others: Sequence[Package]) -> list[Package]:
    """Of the packages built beside it, those that an installer could put with it."""

    def is_allowed(other: Package) -> bool:
        return all(
            other.version in need.range and matches(other.build, [need.build or "*"])
            for need in package.requirements_on(other.name)
        )

    platforms = (package.platform, Platform())
    return [p for p in others if p.key != package.key and p.platform in platforms and is_allowed(p)]


def _from_table(bare: Situation, siblings: frozenset[Package]) -> Iterator[Package]:
    """The declared dependencies, each with those of the wanted files that the table gives it."""
    subject, catalog = bare.subject, bare.catalog
    known = (*subject.packages, *siblings)
    names = catalog.known_closure(need for package in known for need in package.certain_depends)
    names -= {package.key for package in known}
    wanted = {tool.path for tool in subject.tools}
    wanted.update(f"lib/{name}" for name in usual_libraries(subject, catalog))
    wanted.update(f"lib/{name}" for name in bare.source.needed_before)
    for path, binary in subject.binaries.items():
        opened = openings(path, binary.facts, binary.package, subject, catalog)
        wanted.update(f"lib/{name}" for name in binary.facts.needed)
        wanted.update(f"lib/{name}" for opening in opened for name in opening.names)
    files: dict[str, dict[str, ListedFile]] = {name: {} for name in sorted(names)}
    for path in wanted:
        for provider in names.intersection(catalog.providers_of(path)):
            files[provider][f"{subject.source.prefix}/{path}"] = ListedFile()
    return (Package(name, "", "conda", files=listed) for name, listed in files.items())
