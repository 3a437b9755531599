"""A Nix or Guix store: its paths, its files, and what a reader learns from them."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.model.package import Package

# Nix's base 32 has no "e", so a reference that was erased with `remove-references-to` is none.
STORE_NAME = r"[0-9a-df-np-sv-z]{32}-[A-Za-z0-9+._?=-]+"


def store_path_of(path: str) -> str | None:
    """The store path that an absolute path is in. The store may be any folder."""
    for match in re.finditer(rf"/({STORE_NAME})(?=/|\Z)", path):
        # An MD5 sum in a cache's folder name has the same shape.
        is_hexadecimal = re.match("[0-9a-f]{32}", match[1])
        if not is_hexadecimal or path[: match.start()].endswith("store"):
            return path[: match.end()]
    return None


class StoreTree(DiskTree):
    """Only the store paths that were adopted belong to the target, not the rest of the store."""

    def __init__(self, root: str, store: str) -> None:
        super().__init__(root or "/", ())
        self.store = store
        self._adopted: set[str] = set()

    def adopt(self, paths: Iterable[str]) -> None:
        self._adopted.update(paths)

    def covers(self, path: str) -> bool:
        end = path.find("/", len(self.store) + 1)
        return (path if end < 0 else path[:end]) in self._adopted


class StoreView(NamedTuple):
    """What a store path has instead of a prefix."""

    folder: str
    # The packages that the target brings together. Of two with one name, the first is imported.
    members: tuple[Package, ...]
    # The program behind Python's wrapper.
    interpreter: str | None
    # Where glibc looks last, and whether libc is instead left to whatever loads the binaries.
    default_folders: tuple[str, ...]
    borrows_libc: bool
    # LD_LIBRARY_PATH and PATH, as the wrapper or a shell with the propagated inputs sets them.
    library_path: tuple[str, ...]
    program_path: tuple[str, ...]
    # PYTHONPATH, where no wrapper sets it.
    python_path: tuple[str, ...]
    # These read every byte, of a whole closure or of the files given, so call them sparingly.
    whole_closure: Callable[[], Sequence[Package]]
    named_in: Callable[[Iterable[str]], Sequence[str]]
