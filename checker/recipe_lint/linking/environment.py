"""What surrounds a subject: which file is where, who owns it, and what the system provides."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.facts import SystemLibraries
from recipe_lint.model.package import Package
from recipe_lint.model.tree import FileTree, Found
from recipe_lint.support.allowance import Allowance, loading_allowance
from recipe_lint.support.text import matches

# The best source at hand: the provider table, the file lists of a solve, or installed files.
Basis = Literal["declared", "solved", "installed"]


class Folder(NamedTuple):
    """A place that is searched, and what put it on the list."""

    path: str
    via: str


@dataclass(frozen=True, eq=False)
class Environment:
    tree: FileTree
    basis: Basis
    request: ElfRequest
    packages: Sequence[Package] = ()
    # The subject and all that it depends on. Only these may provide.
    closure: frozenset[Package] = frozenset()
    # The closure with what only some text refers to. It is slow, and only explains an absence.
    more_packages: Callable[[], Sequence[Package]] = tuple
    # The names of packages that are optional on purpose.
    optional: frozenset[str] = frozenset()
    # Libraries that are taken for granted when no search finds them.
    system: Sequence[SystemLibraries] = ()
    # The interpreter that loads the subject's libraries, where it can be read.
    python: str | None = None
    # Otherwise, the run path that the program which loads them can be assumed to have.
    host_rpath: tuple[Folder, ...] = ()
    # The machine is part of what is judged, as it is for `doctor`.
    includes_host: bool = False
    # LD_LIBRARY_PATH, LD_PRELOAD, ld.so.cache and the loader's default folders.
    library_path: tuple[Folder, ...] = ()
    preloaded: tuple[str, ...] = ()
    cached: Mapping[str, Sequence[str]] = field(default_factory=dict)
    default_folders: tuple[Folder, ...] = ()
    # Where programs and CUDA roots are looked for, before the framework's own places.
    tool_roots: tuple[Folder, ...] = ()
    program_path: tuple[Folder, ...] = ()

    @cached_property
    def allowance(self) -> Allowance:
        """For all the processes that are modelled in it."""
        return loading_allowance()

    @cached_property
    def _owners(self) -> dict[str, Package]:
        # Where packages overwrite each other's files, one in the closure is enough.
        ordered = sorted(self.packages, key=self.closure.__contains__)
        return {path: package for package in ordered for path in package.paths}

    def owner(self, path: str) -> Package | None:
        """The package of a file or link, whichever way its folder is spelled."""
        folder, name = posixpath.split(path)
        found = self.tree.walk(folder)
        spelled = posixpath.join(found.path, name) if isinstance(found, Found) else path
        return self._owners.get(spelled) or self._owners.get(path)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self._owners:
            paths.setdefault(path.rpartition("/")[2], []).append(path)
        return paths

    def copies(self, name: str) -> list[str]:
        """Every package's file of this name that really exists, wherever it is."""
        return sorted(path for path in self._by_name.get(name, ()) if self.tree.find(path))

    def listed_as(self, name: str) -> list[str]:
        """Every path of this name in the packages' file lists."""
        return sorted(self._by_name.get(name, ()))

    def elsewhere(self, name: str) -> tuple[Package, str] | None:
        """A file of this name that is in the closure, but to which no link or run path leads."""
        others = (package for package in self.more_packages() if package not in self.closure)
        files = ((package, path) for package in others for path in package.paths)
        return next((each for each in files if each[1].endswith(f"/{name}")), None)

    def system_library(self, name: str) -> SystemLibraries | None:
        return next((group for group in self.system if matches(name, group.names)), None)


def dependency_closure(
    roots: Iterable[Package], dependencies: Callable[[Package], Iterable[Package]]
) -> frozenset[Package]:
    closure: set[Package] = set()
    pending = list(roots)
    while pending:
        if (package := pending.pop()) not in closure:
            closure.add(package)
            pending += dependencies(package)
    return frozenset(closure)


def system_defines(group: SystemLibraries, symbol: str) -> bool | None:
    """Whether system libraries define an unversioned symbol; None if the facts do not say."""
    if group.symbols_file:
        return symbol in _symbol_list(group.symbols_file)
    return bool(re.match(group.symbols, symbol)) if group.symbols else None


@cache
def _symbol_list(path: str) -> frozenset[str]:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())
