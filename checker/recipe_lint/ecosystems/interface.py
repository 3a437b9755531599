"""What the core asks of an ecosystem. Each folder's `ecosystem.py` has one as `ECOSYSTEM`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place
from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.environment import Environment, dependency_closure
from recipe_lint.linking.siblings import Siblings
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import Claim
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package, Requirement
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import Hit
from recipe_lint.model.source import ReadRequest, Solution, Source, Target
from recipe_lint.model.tree import FileTree
from recipe_lint.support.errors import CheckError
from recipe_lint.support.registry import import_from_each

NEEDS_PROVIDERS = "rerun with --solve or --deep"
# One published build, as its index has it: with "fn", "url", "version" and a hash.
Build = dict[str, Any]


class Wanted(NamedTuple):
    """A library or tool that was not found."""

    # Its usual place under a prefix, and the package to add for it.
    path: str
    provider: str | None
    is_gpu: bool
    # A GPU library's title, or a tool's name.
    title: str = ""


class Addition(NamedTuple):
    """The edit by which a recipe gets a dependency."""

    # The case of the rule that words it.
    case: Literal["default", "through-host", "export-ignored"]
    # The package that the edit names.
    package: str


class Providers(NamedTuple):
    """Where the dependencies of an archive may come from."""

    # The packages of its ecosystem that are checked in the same run.
    siblings: Siblings = Siblings()
    channels: Sequence[str] = ()
    # How the names of the packages with the GPU's libraries start. An extra that has them is taken.
    gpu_packages: tuple[str, ...] = ()
    # The source's packages to solve for, if not all.
    subject: Sequence[Package] = ()
    # The names of the dependencies to take at their oldest, and by name a version to go no lower.
    oldest: Sequence[str] = ()
    floors: Mapping[str, str] = {}
    # What --solve found.
    solution: Solution | None = None


class Ecosystem(ABC):
    name: str
    # The lowest is asked first whether a path is its own.
    precedence: int
    # What its archives are called, such as "a wheel", and how their names end.
    archive_noun = ""
    archive_endings: tuple[str, ...] = ()
    # Files and folders that mark the top of one of its packages or environments.
    marks: tuple[str, ...] = ()
    # Folders that hold many packages, any of which may be part of a target.
    shared_folders: tuple[Path, ...] = ()
    # Its installer adds packages to other ecosystems' environments, and then has the last word.
    installs_into_others = False
    # Its packages come with a list of their files, which may be wrong.
    lists_files = True
    # "partial" lists may leave out what is optional. "derived" ones cannot be wrong.
    dependency_lists: Literal["exact", "partial", "derived"] = "exact"
    # Its builds may open a library by its bare name, without the version.
    opens_bare_names = False
    # --solve finds the dependencies of its archives.
    can_solve = False

    # Recognising targets.

    @abstractmethod
    def recognise(self, place: Place) -> Target | None: ...

    def recognise_remote(self, argument: str) -> Target | None:
        return None

    def explain(self, place: Place, error: CheckError) -> CheckError:
        """Better words for a place that is absent, or that nobody could recognise."""
        return error

    def is_package(self, place: Place) -> bool:
        """Whether an entry of a folder of packages is one. A damaged one counts, to be reported."""
        if place.on_disk.is_dir():
            return False
        with suppress(CheckError, OSError):
            return place.path.lower().endswith(self.archive_endings) or bool(self.recognise(place))
        return False

    def link_target(self, path: str) -> str | None:
        """Where a link leads, if that is to one of this ecosystem's build outputs."""
        return None

    def links_in(self, folder: Path) -> list[Path]:
        """A folder's links to such outputs."""
        return []

    def combine(self, targets: list[Target]) -> list[Target]:
        """The targets of a run, with those joined that are checked together."""
        return targets

    # Recipes.

    def recipe_at(self, path: Path) -> Path | None:
        """The recipe's main file, if the path is that, its folder, or its repository's root."""
        return None

    def recipe_targets(self, file: Path, variant_files: Sequence[Path]) -> list[Target]:
        """One for each output of each variant."""
        raise NotImplementedError

    def recipe_for(
        self, package: Package, file: Path, variant_files: Sequence[Path]
    ) -> Recipe | None:
        """The output that made a built package, or None if none has its name."""
        raise NotImplementedError

    def with_run_dependencies(
        self, source: Source, catalog: Catalog, channels: Sequence[str] | None
    ) -> Source:
        """A recipe's output with all that its build would add. Raises UnsolvableError.

        Without `channels`, the table has to do.
        """
        return source

    def how_to_add(self, provider: str, analysis: Analysis) -> Addition:
        return Addition("default", provider)

    def glibc_requirement(self, version: str) -> tuple[str, ...]:
        """The dependency by which a package asks for this glibc, if there is one."""
        return ()

    # Published builds.

    def last_published(self, subject: Subject, channels: Sequence[str]) -> Build | None:
        """The newest of the subject's name and platform, for the same major of the GPU platform."""
        return None

    def patch(self, builds: Sequence[tuple[Build, Sequence[str]]]) -> str:
        """In the channel's own format: add these dependencies to these builds."""
        raise NotImplementedError

    def find_builds(self, spec: str) -> list[Build]:
        """For `audit`: the published builds that match, oldest first."""
        return []

    def read_build(self, build: Build, request: ReadRequest, folder: Path | None) -> Source:
        raise NotImplementedError

    # Who provides what.

    def gpu_claims(self, subject: Subject, catalog: Catalog) -> tuple[Claim, ...]:
        """The subject's claims, with whatever this ecosystem's layout adds to them."""
        return subject.claims

    def solve(self, source: Source, providers: Providers) -> Solution | None:
        """Of an archive or a recipe. Raises UnsolvableError. None if it cannot."""
        return None

    def blockers(self, explanation: str) -> list[str]:
        """The requirements that the solver's explanation blames."""
        return []

    def versions_between(
        self, source: Source, providers: Providers, need: Requirement, first: str, last: str
    ) -> list[str]:
        """The published versions of a dependency, in order and without local labels."""
        raise NotImplementedError

    def among(self, source: Source, solution: Solution, deep: FileTree | None) -> Source:
        """An archive as it would be installed. `deep` has the dependencies' files, for --deep."""
        assert isinstance(source.tree, MemoryTree)
        paths = (path for package in solution.packages for path in package.paths)
        tree = deep or source.tree.with_listed(paths)
        packages = (*source.packages, *solution.packages)
        return replace(source, tree=tree, packages=packages, alone=source, is_deep=bool(deep))

    def surround(self, bare: Analysis, providers: Providers) -> Environment:
        """The environment with its providers."""
        closure = dependency_closure(bare.subject.packages, bare.source.packages)
        return replace(bare.environment, closure=closure, python=bare.source.python)

    def left_to_machine(self, analysis: Analysis) -> frozenset[str]:
        """The GPU's libraries, by title, and the tools that the packages do not mean to bring."""
        return frozenset()

    def offers(self, wanted: Wanted, analysis: Analysis) -> bool:
        """Whether the subject has a way, such as an extra, to bring what it leaves out."""
        return True

    def provider_of(self, path: str, known_as: str | None, analysis: Analysis) -> str | None:
        """The package to add for a path under a prefix. `known_as` is a rule file's answer."""
        return known_as

    def may_still_come(self, wanted: Wanted, analysis: Analysis) -> str | None:
        """Why a dependency that is not at hand may have it, with "{names}" standing for it."""
        return None

    def metadata_conflicts(self, package: Package, analysis: Analysis) -> Iterator[Hit]:
        """Where the package's own metadata contradicts that of the Python package in it."""
        return iter(())

    # Running.

    def install(self, source: Source, providers: Providers, scratch: Path) -> Source:
        """Install an archive under `scratch`. Raises UnsolvableError or CannotRunHereError."""
        raise NotImplementedError

    @abstractmethod
    def manages(self, prefix: str) -> bool:
        """Whether a Python's prefix on this machine is of this ecosystem."""

    @abstractmethod
    def installed_in(self, tree: DiskTree, prefix: str, folder: str) -> Sequence[Package] | None:
        """The packages behind a folder that Python imports from; None if it is another's."""

    def isolates(self, path: str) -> bool:
        """Whether a file is among packages that are kept apart from the machine's own folders."""
        return False


@cache
def ecosystems() -> Mapping[str, Ecosystem]:
    found = (module.ECOSYSTEM for module in import_from_each("ecosystem", "ecosystems"))
    return {each.name: each for each in sorted(found, key=lambda each: each.precedence)}


def recognise(place: Place) -> Target | None:
    """None for a folder that is no package or environment. Any other file is an error."""
    everyone = ecosystems().values()
    target = next(filter(None, (each.recognise(place) for each in everyone)), None)
    if target is None and not place.on_disk.is_dir():
        raise place.refusal([each.archive_noun for each in everyone if each.archive_noun])
    return target
