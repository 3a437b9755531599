"""The files of archives, without their content."""

from collections.abc import Iterable, Mapping

from recipe_lint.model.binary import Damage, ElfFacts, ElfRequest
from recipe_lint.model.tree import FOLDER, Entry, FileTree
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import footprint

_BYTES_PER_FOLDER = 512


class MemoryTree(FileTree):
    """An archive as it would be installed, built in one pass over its members."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: dict[str, Entry] = {}
        self.binaries: dict[str, ElfFacts | Damage] = {}
        self.texts: dict[str, str] = {}
        self._folders: dict[str, set[str]] = {}
        self._folder_bytes = 0

    def add(self, path: str, entry: Entry) -> None:
        self.entries[path] = entry
        while path != "/":
            folder, _, name = path.rpartition("/")
            folder = folder or "/"
            if names := self._folders.get(folder):
                names.add(name)
                break
            self._folders[folder] = {name}
            # One deep path makes a hundred folders, each with a path of its own.
            self._folder_bytes += _BYTES_PER_FOLDER + footprint(folder)
            if self._folder_bytes > limits.ALL_PATHS_BYTES:
                raise CheckError("it has more folders than the limit allows")
            path = folder

    def add_all(self, entries: Mapping[str, Entry]) -> None:
        for path, entry in entries.items():
            self.add(path, entry)

    def false_folders(self) -> list[str]:
        """The files and links that have other files under them."""
        both = self._folders.keys() & self.entries.keys()
        return sorted(path for path in both if self.entries[path].kind != "folder")

    @classmethod
    def of(cls, entries: Mapping[str, Entry]) -> "MemoryTree":
        tree = cls()
        tree.add_all(entries)
        return tree

    def merged(self, other: "MemoryTree") -> "MemoryTree":
        """Both trees in one. Where both have a file, this one's stays."""
        tree = MemoryTree.of(other.entries | self.entries)
        tree.binaries, tree.texts = other.binaries | self.binaries, other.texts | self.texts
        return tree

    def with_listed(self, paths: Iterable[str]) -> "MemoryTree":
        """With more files, which are known by name alone."""
        tree = MemoryTree.of(dict.fromkeys(paths, Entry("listed")) | self.entries)
        tree.binaries, tree.texts = dict(self.binaries), dict(self.texts)
        return tree

    def entry(self, path: str) -> Entry | None:
        return self.entries.get(path) or (FOLDER if path in self._folders else None)

    def all_contents_known(self) -> bool:
        return all(entry.contents_known for entry in self.entries.values())

    def _children(self, folder: str) -> Iterable[str]:
        return self._folders.get(folder, ())

    def _text(self, path: str) -> str | None:
        return self.texts.get(path)

    def binary(self, path: str, request: ElfRequest) -> ElfFacts | Damage | None:
        return self.binaries.get(path)
