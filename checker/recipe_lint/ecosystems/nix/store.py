"""A Nix or Guix store: its paths and its files."""

import re
from collections.abc import Iterable, Sequence

from recipe_lint.binaries.disk_tree import DiskTree

# Nix's base 32 has no "e", so a reference that was erased with `remove-references-to` is none.
STORE_NAME = r"[0-9a-df-np-sv-z]{32}-[A-Za-z0-9+._?=-]+"
# The hash, the package set's prefix, then the name, the version and the output.
NAME_PARTS = re.compile(
    r"\w{32}-(?:python[\d.]*-(?=[a-z])|cuda[\d.]+-(?=[a-z]))?(.+?)(?:-(\d.*?)(?:-([a-z]+))?)?"
)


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

    @property
    def folders(self) -> Sequence[str]:
        return [self.store]

    def covers(self, path: str) -> bool:
        end = path.find("/", len(self.store) + 1)
        return (path if end < 0 else path[:end]) in self._adopted
