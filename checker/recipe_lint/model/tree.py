"""What is at a path: the one question that the loader model asks of any target."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from recipe_lint.elf.facts import Damage, ElfFacts, ElfRequest
from recipe_lint.support import limits

_MOST_LINKS = 40

Problem = Literal["absent", "dangling link", "link loop", "outside the target", "unreadable"]


class Entry(NamedTuple):
    """A "listed" entry is known by name alone: a file list has it, but its content is not here."""

    kind: Literal["file", "folder", "link", "listed", "special", "unreadable"]
    size: int | None = None
    target: str = ""
    executable: bool = False
    identity: Hashable = None


class Found(NamedTuple):
    """The end of a path, with every link followed."""

    path: str
    entry: Entry


FOLDER = Entry("folder")


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class FileTree(ABC):
    """Absolute POSIX paths, whose links never lead out of the tree."""

    def __init__(self) -> None:
        self._walked: dict[str, Found | Problem] = {"/": Found("/", FOLDER)}

    @abstractmethod
    def entry(self, path: str) -> Entry | None:
        """What is at `path`, whose folder has no links in it. The last link is not followed."""

    @abstractmethod
    def _children(self, folder: str) -> Iterable[str]: ...

    @abstractmethod
    def _text(self, path: str) -> str | None: ...

    @abstractmethod
    def binary(self, path: str, request: ElfRequest) -> ElfFacts | Damage | None:
        """The facts of the file at a real path; None if it is no binary, or its content unknown."""

    def covers(self, path: str) -> bool:
        """Whether a real path belongs to the target rather than to the checking machine."""
        return True

    def locate(self, path: str) -> Found | Problem:
        found = self.walk(path)
        if isinstance(found, Found) and not self.covers(found.path):
            return "outside the target"
        return found

    def find(self, path: str) -> Found | None:
        found = self.locate(path)
        return found if isinstance(found, Found) else None

    def text(self, path: str) -> str | None:
        found = self.find(path)
        return self._text(found.path) if found and found.entry.kind == "file" else None

    def names(self, folder: str) -> list[str]:
        found = self.find(folder)
        return sorted(self._children(found.path)) if found and found.entry.kind == "folder" else []

    def glob(self, folder: str, pattern: str) -> Iterator[str]:
        """Paths under `folder` that match, dangling links included. `*` stays within a name."""
        first, _, rest = pattern.partition("/")
        for name in self.names(folder):
            if fnmatchcase(name, first):
                path = posixpath.join(folder, name)
                yield from self.glob(path, rest) if rest else [path]

    def files_under(self, folder: str) -> Iterator[str]:
        """Every file and link below `folder`. Linked folders are not entered."""
        found = self.find(folder)
        pending = [(folder, found.path)] if found else []
        while pending:
            shown, real = pending.pop()
            for name in self.names(real):
                entry = self.entry(posixpath.join(real, name))
                if entry and entry.kind == "folder":
                    pending.append((f"{shown}/{name}", posixpath.join(real, name)))
                else:
                    yield f"{shown}/{name}"

    def walk(self, path: str, links: int = 0) -> Found | Problem:
        """Resolve as the kernel does: `..` after a linked folder leaves the link's target."""
        if known := self._walked.get(path):
            return known
        if len(path) > limits.PATH_BYTES or "\0" in path:
            return "absent"
        folder, _, name = path.rpartition("/")
        here = self._walked.get(folder or "/") or self._walk_steps(folder, links)
        result = self._step(here, name, links)
        if result != "link loop" or not links:
            self._walked[path] = result
        return result

    def _walk_steps(self, path: str, links: int) -> Found | Problem:
        here: Found | Problem = Found("/", FOLDER)
        for name in path.split("/"):
            here = self._step(here, name, links)
        if here != "link loop":
            self._walked[path] = here
        return here

    def _step(self, here: Found | Problem, name: str, links: int) -> Found | Problem:
        if not isinstance(here, Found):
            return here
        if here.entry.kind != "folder":
            return "absent"
        if name in ("", "."):
            return here
        if name == "..":
            return Found(posixpath.dirname(here.path), FOLDER)
        path = posixpath.join(here.path, name)
        entry = self.entry(path)
        if entry is None:
            return "absent"
        if entry.kind == "unreadable":
            return "unreadable"
        if entry.kind != "link":
            return Found(path, entry)
        if links >= _MOST_LINKS:
            return "link loop"
        end = self.walk(posixpath.join(here.path, entry.target), links + 1)
        return "dangling link" if end == "absent" else end
