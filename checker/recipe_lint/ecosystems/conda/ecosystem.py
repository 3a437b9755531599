"""conda, as the core sees it. The channels are imported late, since `requests` is slow to load."""

import bz2
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place, UnrecognisedError
from recipe_lint.ecosystems.conda import archive
from recipe_lint.ecosystems.conda.checks import python_conflicts
from recipe_lint.ecosystems.conda.patches import repodata_patch
from recipe_lint.ecosystems.conda.prefix import read_conda_prefix
from recipe_lint.ecosystems.conda.providers import (
    addition,
    around_archive,
    in_prefix,
    unknown_provider,
)
from recipe_lint.ecosystems.conda.recipes.exports import from_table, with_exports
from recipe_lint.ecosystems.interface import Addition, Build, Ecosystem, Providers, Wanted
from recipe_lint.ecosystems.pip.installed import find_site_folders
from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.subject import Subject
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.package import Package, Requirement
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import Hit
from recipe_lint.model.source import ReadRequest, Solution, Source, Target
from recipe_lint.model.tree import FileTree
from recipe_lint.support import limits
from recipe_lint.support.compression import BZ2_MAGIC
from recipe_lint.support.credentials import redact_url
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import listing

# Where a folder has both, conda-forge builds the first.
_RECIPES = ("recipe.yaml", "meta.yaml")
# How the solver names what is at fault, the most telling first.
_BLOCKERS = (
    r"they require conflicting versions of (\S+)",
    r"No candidates were found for (.+?)(?: \*)?\.?$",
    r"([\w.+-]+ [^,\n]*), for which no candidates",
)


class Conda(Ecosystem):
    name, precedence = "conda", 0
    archive_noun, archive_endings = "a conda package", (".conda", ".tar.bz2")
    marks = ("conda-meta", "info/index.json")
    opens_bare_names = can_solve = True

    def recognise(self, place: Place) -> Target | None:
        label, path = place.label, place.on_disk
        if place.has("conda-meta"):
            tree = DiskTree(place.tree.root or "/", [place.path])
            return Target(label, partial(read_conda_prefix, tree, place.path, label))
        if _is_extracted(place):
            return Target(label, partial(archive.read_conda_folder, path, label), is_sibling=True)
        if archive.is_conda_archive(place):
            return Target(label, partial(archive.read_conda_archive, path, label), is_sibling=True)
        return None

    def recognise_remote(self, argument: str) -> Target | None:
        is_spec = re.search(r"::(?![^/]*\])", argument)
        if not is_spec and not re.match(r"(https?|file)://", argument, re.I):
            return None
        from recipe_lint.ecosystems.conda.channels.published import read_spec, read_url

        return Target(redact_url(argument), partial(read_spec if is_spec else read_url, argument))

    def explain(self, place: Place, error: CheckError) -> CheckError:
        if not isinstance(error, UnrecognisedError):
            return error
        if environments := sorted(place.tree.glob(place.path, ".pixi/envs/*")):
            names = (
                os.path.join(place.label, each[len(place.path) + 1 :]) for each in environments
            )
            return CheckError(f"it is a pixi project; check an environment of it: {listing(names)}")
        if place.has("pixi.toml") or place.has("pixi.lock") or place.on_disk.stem == "pixi":
            advice = "run `pixi install`, then check .pixi/envs/default"
            return CheckError(f"it is of a pixi project, and no environment; {advice}")
        if re.search(rb"(?i)package:|\{% set", place.head):
            return CheckError(
                "it looks like a recipe, which has to be named recipe.yaml or meta.yaml"
            )
        return error

    def is_package(self, place: Place) -> bool:
        if place.on_disk.is_dir():
            return _is_extracted(place) and not place.has("conda-meta")
        is_named = place.path.lower().endswith(self.archive_endings)
        return super().is_package(place) and (is_named or not _is_other_bzip2(place))

    def recipe_at(self, path: Path) -> Path | None:
        files = [path, *(path / each / name for each in (".", "recipe") for name in _RECIPES)]
        return next(
            (each for each in files if each.name in _RECIPES and os.path.isfile(each)), None
        )

    def recipe_targets(self, file: Path, variant_files: Sequence[Path]) -> list[Target]:
        from recipe_lint.ecosystems.conda.recipes.feedstock import recipe_targets

        return recipe_targets(file, variant_files)

    def recipe_for(
        self, package: Package, file: Path, variant_files: Sequence[Path]
    ) -> Recipe | None:
        from recipe_lint.ecosystems.conda.recipes.given import recipe_for

        return recipe_for(package, file, variant_files)

    def with_run_dependencies(
        self, source: Source, catalog: Catalog, channels: Sequence[str] | None
    ) -> Source:
        everyone = (*source.packages, *source.built_beside)

        def by_table(package: Package) -> Package:
            return with_exports(package, from_table(package, catalog), everyone)

        if channels is None:
            beside = tuple(map(by_table, source.built_beside))
            return replace(source, packages=(by_table(everyone[0]),), built_beside=beside)
        from recipe_lint.ecosystems.conda.channels.environments import solved_build

        own, *others = (solved_build(package, everyone, channels) for package in everyone)
        return replace(source, packages=(own,), built_beside=tuple(others))

    def how_to_add(self, provider: str, analysis: Analysis) -> Addition:
        return addition(provider, analysis)

    def glibc_requirement(self, version: str) -> tuple[str, ...]:
        return (f"__glibc >={version}",)

    def last_published(self, subject: Subject, channels: Sequence[str]) -> Build | None:
        from recipe_lint.ecosystems.conda.channels.published import published_builds

        builds = reversed(published_builds(subject.packages[0], channels))
        return next((r for each, r in builds if subject.major_of(each) == subject.gpu_major), None)

    def patch(self, builds: Sequence[tuple[Build, Sequence[str]]]) -> str:
        return repodata_patch(builds)

    def find_builds(self, spec: str) -> list[Build]:
        from recipe_lint.ecosystems.conda.channels.published import builds_matching

        return builds_matching(spec)

    def read_build(self, build: Build, request: ReadRequest, folder: Path | None) -> Source:
        from recipe_lint.ecosystems.conda.channels.published import read_published

        return read_published(build, request, folder)

    def solve(self, source: Source, providers: Providers) -> Solution:
        from recipe_lint.ecosystems.conda.channels.solving import Solver

        return Solver(source, providers).solve()

    def blockers(self, explanation: str) -> list[str]:
        return next(filter(None, (re.findall(each, explanation, re.M) for each in _BLOCKERS)), [])

    def versions_between(
        self, source: Source, providers: Providers, need: Requirement, first: str, last: str
    ) -> list[str]:
        from recipe_lint.ecosystems.conda.channels.solving import Solver

        return Solver(source, providers).versions_between(need.spelling, first, last)

    def among(self, source: Source, solution: Solution, deep: FileTree | None) -> Source:
        if not deep:
            return source  # `surround` adds the names of their files.
        python = f"{source.prefix}/bin/python"
        return replace(
            super().among(source, solution, deep),
            site_folders=tuple(find_site_folders(deep, source.prefix)),
            python=python if deep.find(python) else None,
        )

    def surround(self, bare: Analysis, providers: Providers) -> Environment:
        if bare.source.has_dependencies:
            return in_prefix(super().surround(bare, providers), bare.source, providers)
        return around_archive(bare, providers)

    def provider_of(self, path: str, known_as: str | None, analysis: Analysis) -> str | None:
        return next(iter(analysis.catalog.providers_of(path, analysis.subject.likely_major)), None)

    def may_still_come(self, wanted: Wanted, analysis: Analysis) -> str | None:
        return unknown_provider(wanted, analysis)

    def metadata_conflicts(self, package: Package, analysis: Analysis) -> Iterator[Hit]:
        return python_conflicts(package, analysis)

    def install(self, source: Source, providers: Providers, scratch: Path) -> Source:
        from recipe_lint.ecosystems.conda.channels.solving import Solver

        prefix = str(Solver(source, providers).install(scratch))
        return read_conda_prefix(DiskTree("/", [prefix]), prefix, source.label)

    def manages(self, prefix: str) -> bool:
        return os.path.exists(f"{prefix}/conda-meta")

    def installed_in(self, tree: DiskTree, prefix: str, folder: str) -> Sequence[Package] | None:
        is_own = self.manages(prefix) and folder in find_site_folders(tree, prefix)
        return read_conda_prefix(tree, prefix, "").packages if is_own else None


def _is_extracted(place: Place) -> bool:
    return all(place.tree.entry(f"{place.path}/{name}") for name in ("info", "info/index.json"))


def _is_other_bzip2(place: Place) -> bool:
    """A channel's repodata.json.bz2 starts as a package does, but holds no tar file."""
    if not place.head.startswith(BZ2_MAGIC):
        return False
    with suppress(OSError), place.on_disk.open("rb") as file:
        return b"ustar" not in bz2.BZ2Decompressor().decompress(file.read(limits.MIB), 512)
    return True


ECOSYSTEM = Conda()
