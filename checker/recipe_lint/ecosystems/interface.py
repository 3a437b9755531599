"""What the core asks of an ecosystem, by job. Each folder's `ecosystem.py` has an `ECOSYSTEM`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, Protocol, cast

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place
from recipe_lint.linking.analysis import Situation
from recipe_lint.linking.environment import Environment, dependency_closure
from recipe_lint.linking.siblings import Siblings
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import Claim
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.machine import Machine
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import Hit
from recipe_lint.model.requirement import Requirement
from recipe_lint.model.source import ReadRequest, Solution, Source, Target
from recipe_lint.model.tree import FileTree
from recipe_lint.model.verdict import Lack, Wanted
from recipe_lint.support.errors import CheckError
from recipe_lint.support.registry import import_from_each

NEEDS_PROVIDERS = "rerun with --solve or --deep"
# One published build, as its index has it: with "fn", "url", "version" and a hash.
Build = dict[str, Any]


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
    # The machine to solve for. What it leaves open is taken to be new enough.
    machine: Machine = Machine()
    # What --solve found.
    solution: Solution | None = None


class Reader(ABC):
    """Recognises targets, and reads them."""

    # What its archives are called, such as "a wheel", and how their names end.
    archive_noun = ""
    archive_endings: tuple[str, ...] = ()
    # Files and folders that mark the top of one of its packages or environments.
    marks: tuple[str, ...] = ()
    # Folders that hold many packages, any of which may be part of a target.
    shared_folders: tuple[Path, ...] = ()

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

    def recipe_at(self, path: Path) -> Path | None:
        """The recipe's main file, if the path is that, its folder, or its repository's root."""
        return None

    @abstractmethod
    def manages(self, prefix: str) -> bool:
        """Whether a Python's prefix on this machine is of this ecosystem."""

    def is_own_test(self, source: Source) -> bool:
        """Whether we run in the test that a build tool makes of this environment."""
        return False

    def activation(self, prefix: str) -> Mapping[str, str]:
        """The variables that activating such a prefix sets."""
        return {}

    @abstractmethod
    def installed_in(self, tree: DiskTree, prefix: str, folder: str) -> Sequence[Package] | None:
        """The packages behind a folder that Python imports from; None if it is another's."""

    def isolates(self, path: str) -> bool:
        """Whether a file is among packages that are kept apart from the machine's own folders."""
        return False


class Provision:
    """Says who provides what around a subject, and how a package gets one more provider."""

    # Its builds may open a library by its bare name, without the version.
    opens_bare_names = False

    def gpu_claims(self, subject: Subject, catalog: Catalog) -> tuple[Claim, ...]:
        """The subject's claims, with whatever this ecosystem's layout adds to them."""
        return subject.claims

    def among(self, source: Source, solution: Solution, deep: FileTree | None) -> Source:
        """An archive as it would be installed. `deep` has the dependencies' files, for --deep."""
        assert isinstance(source.tree, MemoryTree)
        paths = (path for package in solution.packages for path in package.paths)
        tree = deep or source.tree.with_listed(paths)
        packages = (*source.packages, *solution.packages)
        return replace(source, tree=tree, packages=packages, archive=source, is_deep=bool(deep))

    def surround(self, bare: Situation, providers: Providers) -> Environment:
        """The environment with its providers."""
        closure = dependency_closure(bare.subject.packages, bare.source.packages)
        return replace(bare.environment, closure=closure, python=bare.source.python)

    def left_to_machine(self, situation: Situation) -> frozenset[str]:
        """The GPU's libraries, by title, and the tools that the packages do not mean to bring."""
        return frozenset()

    def offers(self, wanted: Wanted, situation: Situation) -> bool:
        """Whether the subject has a way, such as an extra, to bring what it leaves out."""
        return True

    def provider_of(self, path: str, known_as: str | None, situation: Situation) -> str | None:
        """The package to add for a path under a prefix. `known_as` is a rule file's answer."""
        return known_as

    def why_unprovided(self, wanted: Wanted, situation: Situation) -> Lack | None:
        """For what no package at hand has: any reason other than that nothing provides it."""
        return None

    def how_to_add(self, provider: str, situation: Situation) -> Addition:
        return Addition("default", provider)

    def glibc_requirement(self, version: str) -> tuple[str, ...]:
        """The dependency by which a package asks for this glibc, if there is one."""
        return ()

    def metadata_conflicts(self, package: Package, situation: Situation) -> Iterator[Hit]:
        """Where the package's own metadata contradicts that of the Python package in it."""
        return iter(())


class Solver(Protocol):
    """Finds or installs the dependencies of an archive. Both raise UnsolvableError."""

    def solve(self) -> Solution | None:
        """None where it cannot solve for the archive's platform."""

    def versions_between(self, need: Requirement, first: str, last: str) -> list[str]:
        """The published versions of a dependency, in order and without local labels."""

    def install(self, scratch: Path) -> Source:
        """Under `scratch`. May raise CannotRunHereError."""


class Recipes(Protocol):
    """Renders recipes."""

    def targets(self, file: Path, variant_files: Sequence[Path]) -> list[Target]:
        """One for each output of each variant."""

    def recipe_for(
        self, package: Package, file: Path, variant_files: Sequence[Path]
    ) -> Recipe | None:
        """The output that made a built package, or None if none has its name."""

    def with_run_dependencies(
        self, source: Source, catalog: Catalog, channels: Sequence[str] | None
    ) -> Source:
        """A recipe's output with all that its build would add. Raises UnsolvableError.

        Without `channels`, the table of packages has to do.
        """


class Channel(Protocol):
    """Finds and reads published builds."""

    def find_builds(self, spec: str) -> list[Build]:
        """Those that match, oldest first."""

    def last_published(self, subject: Subject, channels: Sequence[str]) -> Build | None:
        """The newest of the subject's name and platform, for the same major of the GPU platform."""

    def read_build(self, record: Build, request: ReadRequest, folder: Path | None) -> Source: ...

    def patch(self, builds: Sequence[tuple[Build, Sequence[str]]]) -> str:
        """In the channel's own format: add these dependencies to these builds."""


class Ecosystem(NamedTuple):
    name: str
    # The lowest is asked first whether a path is its own.
    precedence: int
    reader: Reader
    provision: Provision
    # Its installer adds packages to other ecosystems' environments, and then has the last word.
    installs_into_others: bool = False
    # The jobs that it may lack, each as "module:class". They are slow to import, and seldom needed.
    solver_class: str = ""
    recipes_class: str = ""
    channel_class: str = ""

    def solver(self, source: Source, providers: Providers) -> Solver:
        return cast(Solver, resolve_name(self.solver_class)(source, providers))

    def recipes(self) -> Recipes:
        return cast(Recipes, resolve_name(self.recipes_class)())

    def channel(self) -> Channel:
        return cast(Channel, resolve_name(self.channel_class)())


@cache
def ecosystems() -> Mapping[str, Ecosystem]:
    found = (module.ECOSYSTEM for module in import_from_each("ecosystem", "ecosystems"))
    return {each.name: each for each in sorted(found, key=lambda each: each.precedence)}


def readers() -> list[Reader]:
    return [each.reader for each in ecosystems().values()]


def provision_of(subject: Subject) -> Provision:
    return ecosystems()[subject.ecosystem].provision


def recognise(place: Place) -> Target | None:
    """None for a folder that is no package or environment. Any other file is an error."""
    target = next(filter(None, (each.recognise(place) for each in readers())), None)
    if target is None and not place.on_disk.is_dir():
        raise place.refusal([each.archive_noun for each in readers() if each.archive_noun])
    return target
