"""The files of an installed environment."""

import os
import stat
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from recipe_lint.binaries.members import judge_content
from recipe_lint.model.binary import Damage, ElfFacts, ElfRequest, is_library_name
from recipe_lint.model.tree import FOLDER, Entry, FileTree, is_under
from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.extent import Extent
from recipe_lint.support.hashes import file_digest
from recipe_lint.support.text import decode


class DiskTree(FileTree):
    """Real files under `root`. Only those under `own` belong to the target."""

    def __init__(self, root: str = "/", own: Iterable[str] = ("/",)) -> None:
        super().__init__()
        self.root = root.rstrip("/")
        self.own = list(own)
        self._binaries: dict[str, tuple[ElfRequest, ElfFacts | Damage | None]] = {}
        self._glances: dict[str, ElfFacts | Damage | None] = {}
        self._allowance = Allowance()

    def within(self, own: Iterable[str]) -> "DiskTree":
        """The same files, of which others belong to the target."""
        return DiskTree(self.root, own)

    def on_disk(self, path: str) -> str:
        return self.root + path

    @property
    def folders(self) -> Sequence[str]:
        """Those that hold all of the target's files."""
        return self.own

    def covers(self, path: str) -> bool:
        return any(is_under(path, folder) for folder in self.own)

    def entry(self, path: str) -> Entry | None:
        try:
            status = os.lstat(self.on_disk(path))
            if stat.S_ISLNK(status.st_mode):
                return Entry("link", target=os.readlink(self.on_disk(path)))
        except PermissionError:
            return Entry("unreadable")
        except (OSError, ValueError):
            return None
        if stat.S_ISDIR(status.st_mode):
            return FOLDER
        if not stat.S_ISREG(status.st_mode):
            return Entry("special")
        identity = status.st_dev, status.st_ino
        return Entry("file", status.st_size, "", bool(status.st_mode & 0o111), identity)

    def _children(self, folder: str) -> Iterable[str]:
        try:
            return os.listdir(self.on_disk(folder))
        except OSError:
            return ()

    def content(self, path: str) -> Extent | None:
        """Of the regular file that a path leads to."""
        found = self.find(path)
        if not found or found.entry.kind != "file":
            return None
        return Extent(partial(_read_at, self.on_disk(found.path)), 0, found.entry.size or 0)

    def _text(self, path: str) -> str | None:
        try:
            with open(self.on_disk(path), "rb") as file:
                return decode(file.read(limits.METADATA_BYTES))
        except OSError:
            return None

    def sha256(self, path: str) -> str | None:
        try:
            return file_digest(Path(self.on_disk(path)))
        except OSError:
            return None

    def binary(self, path: str, request: ElfRequest) -> ElfFacts | Damage | None:
        known = self._binaries.get(path)
        if known is None and request.glance:
            if path not in self._glances:
                self._glances[path] = self._read_binary(path, request, None)
            return self._glances[path]
        if known is None or (request.contents and not known[0].contents):
            # An environment may be of any size, so each file pays for itself.
            self._allowance.left += 4 * ((self.entry(path) or FOLDER).size or 0)
            facts = self._read_binary(path, request, self._allowance)
            known = self._binaries[path] = request, facts
        return known[1]

    def _read_binary(
        self, path: str, request: ElfRequest, allowance: Allowance | None
    ) -> ElfFacts | Damage | None:
        return read_binary(self.on_disk(path), request, allowance)


def _read_at(path: str, size: int, offset: int) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return os.pread(file.fileno(), size, offset)


def read_binary(
    path: str, request: ElfRequest, allowance: Allowance | None = None
) -> ElfFacts | Damage | None:
    """Read a regular file on disk."""
    try:
        with open(path, "rb", buffering=0) as file:
            return judge_content(path, Extent.of_file(file.fileno()), request, allowance)
    except OSError as error:
        matters = is_library_name(path) or os.path.dirname(path).endswith("/bin")
        return Damage(f"it is unreadable: {error.strerror}") if matters else None
