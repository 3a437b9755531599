"""What surrounds a subject: which file is where, who owns it, and what the system provides."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from recipe_lint.model.binary import ElfFacts, ElfRequest
from recipe_lint.model.facts import SystemLibraries
from recipe_lint.model.package import Package
from recipe_lint.model.package_index import PackageIndex, index_of
from recipe_lint.model.requirement import canonical
from recipe_lint.model.tree import FileTree, Found
from recipe_lint.support.graphs import reachable


class Via(NamedTuple):
    """What put a folder on a search path: a kind for the code, and words for the reader."""

    # "program": the run path of the Python that loads it; "assumed": that of an unknown program.
    # "machine": ld.so.cache and the default folders. "site": a toolkit in site-packages.
    kind: Literal["run-path", "program", "assumed", "variable", "machine", "site", "other"]
    # For "variable", the variable's name.
    text: str

    def __str__(self) -> str:
        return self.text


FROM_CACHE = Via("machine", "ld.so.cache")
FROM_DEFAULTS = Via("machine", "the default folders")
PRELOADED = Via("variable", "LD_PRELOAD")


class Folder(NamedTuple):
    """A place that is searched."""

    path: str
    via: Via


def folders_of(paths: Iterable[str], via: Via) -> tuple[Folder, ...]:
    return tuple(Folder(path, via) for path in paths)


@dataclass(frozen=True, eq=False)
class Environment:
    tree: FileTree
    request: ElfRequest
    # Every file that will be around the subject is in the tree, at least by name. Otherwise the
    # providers are guessed from the declared dependencies.
    is_complete: bool = True
    packages: Sequence[Package] = ()
    # The subject and all that it depends on. Only these may provide.
    closure: frozenset[Package] = frozenset()
    # More packages, which only some text refers to. Finding them is slow.
    more_packages: Callable[[], Sequence[Package]] = tuple
    # The names of packages that are optional on purpose.
    optional: frozenset[str] = frozenset()
    # Those of them that are absent, where a channel has told which files they would bring.
    optional_packages: Sequence[Package] = ()
    # The titles of the GPU libraries, and the tools, that the packages expect the machine to have.
    left_to_machine: frozenset[str] = frozenset()
    is_musl: bool = False
    # Libraries that are taken for granted when no search finds them.
    system: Sequence[SystemLibraries] = ()
    # The interpreter that loads the subject's libraries, where it can be read.
    python: str | None = None
    # Otherwise, the run path that the program which loads them can be assumed to have.
    program_rpath: tuple[Folder, ...] = ()
    # The machine is part of what is judged, as it is for `doctor` and in an image.
    includes_machine: bool = False
    # LD_LIBRARY_PATH, LD_PRELOAD, ld.so.cache and the loader's default folders.
    library_path: tuple[Folder, ...] = ()
    # By program: its LD_LIBRARY_PATH, where that is another.
    library_path_of: Mapping[str, tuple[Folder, ...]] = field(default_factory=dict)
    preloaded: tuple[str, ...] = ()
    cached: Mapping[str, Sequence[str]] = field(default_factory=dict)
    default_folders: tuple[Folder, ...] = ()
    # Where GPU toolkits and programs are looked for, before the framework's own places.
    tool_roots: tuple[Folder, ...] = ()
    program_path: tuple[Folder, ...] = ()

    def for_program(self, path: str) -> "Environment":
        own = self.library_path_of.get(path, self.library_path)
        return self if own == self.library_path else replace(self, library_path=own)

    @cached_property
    def contents_known(self) -> bool:
        """Whether no file that the subject could load is known by name alone, or not at all."""
        return self.is_complete and self.tree.all_contents_known()

    @property
    def left_to_unknown_machine(self) -> frozenset[str]:
        """What is left to a machine that is not being judged."""
        return frozenset() if self.includes_machine else self.left_to_machine

    @cached_property
    def index(self) -> PackageIndex:
        return index_of(tuple(self.packages))

    def owner(self, path: str) -> Package | None:
        """The package of a file or link, whichever way its folder is spelled."""
        folder, _, name = path.rpartition("/")
        found = self.tree.walk(folder)
        spelled = f"{found.path.rstrip('/')}/{name}" if isinstance(found, Found) else path
        owners = self.index.by_path.get(spelled) or self.index.by_path.get(path, ())
        # Where packages overwrite each other's files, one in the closure is enough.
        return max(reversed(owners), key=self.closure.__contains__, default=None)

    def listed_as(self, name: str) -> list[str]:
        """Every path of this name in the packages' file lists."""
        return sorted(self.index.paths_by_file_name.get(name, ()))

    def sonames_of(self, stem: str) -> list[str]:
        """The listed names that are `stem` with one number, such as libfoo.so.3."""
        start, names = f"{stem}.so.", self.index.paths_by_file_name
        return sorted(n for n in names if n.startswith(start) and n[len(start) :].isdigit())

    def copies(self, name: str) -> list[str]:
        """Those that really exist."""
        return list(filter(self.tree.find, self.listed_as(name)))

    def elsewhere(self, name: str) -> tuple[Package, str] | None:
        """A file of this name among `more_packages`, to which no link or run path leads."""
        others = (package for package in self.more_packages() if package not in self.closure)
        files = ((package, path) for package in others for path in package.paths)
        return next((each for each in files if each[1].endswith(f"/{name}")), None)

    def system_library(self, name: str) -> SystemLibraries | None:
        """Where a package brings its own copy, only a promised one may take that copy's place."""
        group = next((group for group in self.system if group.include(name)), None)
        if group and not group.promised and not self.closure.isdisjoint(self.owners_of(name)):
            return None
        return group

    def owners_of(self, name: str) -> list[Package | None]:
        """Of each listed file of this name."""
        return list(map(self.owner, self.listed_as(name)))

    def read(self, path: str | None) -> tuple[Found, ElfFacts] | None:
        """The binary that a path leads to, if there is one and its contents are known."""
        found = self.tree.find(path) if path else None
        if found and found.entry.kind == "file":
            facts = self.tree.binary(found.path, self.request)
            return (found, facts) if isinstance(facts, ElfFacts) else None
        return None


def dependency_closure(roots: Sequence[Package], around: Sequence[Package]) -> frozenset[Package]:
    index = index_of(tuple(around))
    by_name, asked = index.by_name, index.asked_extras

    def dependencies(package: Package) -> list[Package]:
        # Nothing records which extras the user asked for, so those of the subject all count.
        needs = [
            need.name
            for need in package.depends
            if not need.extra or package in roots or (package.key, canonical(need.extra)) in asked
        ]
        return [other for name in (*needs, *package.implied) for other in by_name.get(name, ())]

    return frozenset(reachable(roots, dependencies))
