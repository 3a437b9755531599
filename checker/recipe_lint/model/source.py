"""Everything that a reader found in one target."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from recipe_lint.ecosystems.nix.store import StoreView
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.package import Package
from recipe_lint.model.tree import FileTree, is_under

# Where an archive's files stand in its tree.
VIRTUAL_PREFIX = "/prefix"
# For packages that do not say which Python they are for. Only its depth matters.
VIRTUAL_SITE = f"{VIRTUAL_PREFIX}/lib/python3/site-packages"

Kind = Literal["conda-archive", "wheels", "conda-prefix", "venv", "nix"]


class ReadRequest(NamedTuple):
    """What the rules need from a payload, as plain data."""

    elf: ElfRequest
    # Shell patterns of the small text files to keep.
    texts: tuple[str, ...] = ()
    # Metadata and file list only.
    quick: bool = False


@dataclass(frozen=True, eq=False)
class Source:
    label: str
    kind: Kind
    tree: FileTree
    packages: tuple[Package, ...]
    prefix: str
    # The folders that Python imports from, in order.
    site_folders: tuple[str, ...] = ()
    # The path by which Python is started.
    python: str | None = None
    # The archives, or the extracted package, that --runtime would install.
    archives: tuple[Path, ...] = ()
    # Whether only metadata and the file list were read.
    quick: bool = False
    # Oddities of the archive itself, such as a member that is there twice.
    anomalies: tuple[str, ...] = ()
    store: StoreView | None = None

    @property
    def installed(self) -> bool:
        return self.kind not in ("conda-archive", "wheels")

    @property
    def members(self) -> tuple[Package, ...]:
        """The packages that are used together. A closure also holds those of other programs."""
        return self.store.members if self.store else self.packages

    def show(self, path: str) -> str:
        """A path as reports give it: relative to the prefix, so that moving changes nothing."""
        if self.kind == "wheels" and is_under(path, VIRTUAL_SITE):
            return path[len(VIRTUAL_SITE) + 1 :] or "."
        if self.kind != "nix" and is_under(path, self.prefix):
            return path[len(self.prefix.rstrip("/")) + 1 :] or "."
        return path

    def in_site(self, pattern: str) -> list[str]:
        """The paths that match a pattern relative to site-packages."""
        return [path for folder in self.site_folders for path in self.tree.glob(folder, pattern)]

    def site_relative(self, path: str) -> str:
        """A path relative to site-packages if it is there, and otherwise to the prefix."""
        _, marker, rest = path.rpartition("-packages/")
        return rest if marker else self.show(path)
