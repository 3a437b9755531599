"""Everything that a reader found in one target."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.machine import Machine
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package
from recipe_lint.model.package_index import index_of
from recipe_lint.model.recipe import Unbuilt
from recipe_lint.model.report import LeftOut
from recipe_lint.model.tree import FileTree, is_under
from recipe_lint.support.errors import CheckError, NothingAppliesError

# Where an archive's files stand in its tree.
VIRTUAL_PREFIX = "/prefix"
# For packages that do not say which Python they are for. Only its depth matters.
VIRTUAL_SITE = f"{VIRTUAL_PREFIX}/lib/python3/site-packages"


class ReadRequest(NamedTuple):
    """What the rules need from a payload."""

    elf: ElfRequest
    # Shell patterns of the small text files to keep.
    texts: tuple[str, ...] = ()
    # Metadata and file list only.
    quick: bool = False


class Dependency(NamedTuple):
    """A package of a solution. Its file list is known, and its payload can be had."""

    package: Package
    # The hash of its archive, if that is known.
    digest: str | None
    # It is given a folder for downloads. Raises CheckError.
    read: Callable[[ReadRequest, Path], MemoryTree]
    # By path in that tree: where the file is installed, if that is elsewhere.
    moved: Mapping[str, str] = {}


class Solution(NamedTuple):
    # In the order of installing: a later one overwrites an earlier one's files.
    dependencies: Sequence[Dependency]
    # What the package calls optional, and the solution leaves out.
    optional: Sequence[Package] = ()

    @property
    def packages(self) -> list[Package]:
        return [each.package for each in self.dependencies]


@dataclass(frozen=True, eq=False)
class Source:
    """An ecosystem whose layout differs overrides the methods."""

    label: str
    ecosystem: str
    tree: FileTree
    packages: tuple[Package, ...]
    prefix: str
    # Its files are where they run, among their dependencies. An archive's are not.
    installed: bool = True
    # The folders that Python imports from, in order.
    site_folders: tuple[str, ...] = ()
    # The path by which Python is started, and the PYTHONPATH that it has to be given.
    python: str | None = None
    python_path: tuple[str, ...] = ()
    # The variables by which code knows that this environment is the active one.
    activation: Mapping[str, str] = field(default_factory=dict)
    activation_scripts: tuple[str, ...] = ()
    # Its Python belongs to another installation, and takes libraries from there.
    borrows_python: bool = False
    # Nothing can be installed into it, so every fix is a packager's.
    is_read_only: bool = False
    # The archives, or the extracted package, that --runtime would install.
    archives: tuple[Path, ...] = ()
    # Whether only metadata and the file list were read.
    quick: bool = False
    # Oddities of the archive itself, such as a member that is there twice.
    anomalies: tuple[str, ...] = ()
    # Parts of the target that the reader passed over.
    left_out: tuple[LeftOut, ...] = ()
    # For a package that exists only as a recipe: where, and the other outputs of its variant.
    unbuilt: Unbuilt | None = None
    built_beside: tuple[Package, ...] = ()
    # With --solve: the GPU libraries that its last published build needed, each with that build.
    needed_before: Mapping[str, str] = field(default_factory=dict)
    # Where its packages and its tree include its dependencies: the archive without them.
    archive: "Source | None" = None
    # With --deep: those dependencies' files can be read.
    is_deep: bool = False
    # What the target itself tells of the machine that it runs on.
    machine: Machine = field(default_factory=Machine)
    # It was found in an image, where another environment may be the one that matters.
    is_one_of_several: bool = False

    @property
    def has_dependencies(self) -> bool:
        """Whether its tree shows all that an installed environment would."""
        return self.installed or self.is_deep

    @property
    def members(self) -> tuple[Package, ...]:
        """The packages that are used together, without those that only some other program uses."""
        return self.packages

    @property
    def own_packages(self) -> list[Package]:
        """Where the user has named one installed package, and not an environment: that one."""
        return []

    def identity(self, packages: Sequence[Package]) -> Hashable | None:
        """Equal for the subjects of two sources that would get the same report."""
        return None

    def closure_size(self) -> int | None:
        """In bytes, with all that it needs, where that is a fact about the package."""
        return None

    def in_use(self) -> list[Package]:
        """The members that can be checked. An installed one may have lost all files to another."""
        return [package for package in self.members if package.paths or not self.has_dependencies]

    def named(self, key: str) -> Package | None:
        """Of several with one name the last counts, since it was installed over the others."""
        return next(reversed(index_of(self.packages).by_key.get(key, ())), None)

    def nothing_to_check(self, reason: str) -> CheckError:
        return NothingAppliesError(reason) if self.is_one_of_several else CheckError(reason)

    def import_path(self, name: str, real_path: str) -> str:
        """The path by which Python opens the extension that its package lists as `name`."""
        return name

    def show(self, path: str) -> str:
        """A path as reports give it: relative to the prefix, so that moving changes nothing."""
        return relative_path(path, self.prefix)

    def show_within(self, text: str) -> str:
        """The same for every path in a program's output."""
        return text.replace(f"{self.prefix}/", "")

    def in_site(self, pattern: str) -> list[str]:
        """The paths that match a pattern relative to site-packages."""
        return [path for folder in self.site_folders for path in self.tree.glob(folder, pattern)]

    def site_relative(self, path: str) -> str:
        """A path relative to site-packages if it is there, and otherwise to the prefix."""
        _, marker, rest = path.rpartition("-packages/")
        return rest if marker else self.show(path)


def relative_path(path: str, folder: str) -> str:
    """A path that is not under the folder stays as it is."""
    return path[len(folder.rstrip("/")) + 1 :] or "." if is_under(path, folder) else path


@dataclass(frozen=True)
class Target:
    """Something that the user named, and that has been recognised."""

    label: str
    # Raises CheckError for a target that cannot be checked.
    read: Callable[[ReadRequest], Source]
    # It is one package on this machine, and can provide for the others of its ecosystem.
    is_sibling: bool = False
    # For an output of a recipe: its name as it is compared, and where the recipe is.
    output: str | None = None
    recipe_folder: Path | None = None

    @staticmethod
    def of_recipe(
        label: str, package: Package, unbuilt: Unbuilt, beside: tuple[Package, ...], folder: Path
    ) -> "Target":
        source = Source(label, package.ecosystem, MemoryTree(), (package,), VIRTUAL_PREFIX, False)
        source = replace(source, quick=True, unbuilt=unbuilt, built_beside=beside)
        return Target(label, lambda request: source, output=package.key, recipe_folder=folder)

    @staticmethod
    def failing(label: str, failure: CheckError) -> "Target":
        """It fails only when it is read, so that the other targets are reported."""

        def fail(request: ReadRequest) -> Source:
            raise failure

        return Target(label, fail)
