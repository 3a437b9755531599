"""What is at a path: the one question that the loader model asks of any target."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from recipe_lint.model.binary import Damage, ElfFacts, ElfRequest
from recipe_lint.support import limits
from recipe_lint.support.text import matches

_MOST_LINKS = 40

Problem = Literal["absent", "dangling link", "link loop", "outside the target", "unreadable"]


class Entry(NamedTuple):
    # A "listed" file is known by name alone: a file list has it, but nobody has read it.
    kind: Literal["file", "folder", "link", "listed", "special", "unreadable"]
    size: int | None = None
    target: str = ""
    executable: bool = False
    identity: Hashable = None

    @property
    def contents_known(self) -> bool:
        return self.kind != "listed"


class Found(NamedTuple):
    """The end of a path, with every link followed."""

    path: str
    entry: Entry

    @property
    def file(self) -> Hashable:
        """The same for all hard links to one file, which the loader maps only once."""
        return self.entry.identity or self.path


FOLDER = Entry("folder")
_ROOT = Found("/", FOLDER)

# Where a path has led, and through how many links: the kernel counts them all.
_Progress = tuple[Found | Problem, int]


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class FileTree(ABC):
    """Absolute POSIX paths, whose links never lead out of the tree."""

    # The folder on this machine that stands for "/", if that is not its own root.
    root = ""

    def __init__(self) -> None:
        self._walked: dict[str, _Progress] = {}
        self._link_ends: dict[str, _Progress] = {}

    def forget_walks(self) -> None:
        """For a tree that has learnt more about its files."""
        self._walked, self._link_ends = {}, {}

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

    def sha256(self, path: str) -> str | None:
        """Of a regular file, where that can be read again."""
        return None

    def layer_of(self, path: str) -> str | None:
        """In an image: the layer that put a file or a link there, in words."""
        return None

    def deleted(self, stem: str) -> Sequence[tuple[str, str]]:
        """In an image: the files of this name, but for a version, that a layer has deleted."""
        return ()

    def covers(self, path: str) -> bool:
        """Whether a real path belongs to the target rather than to the checking machine."""
        return True

    def all_contents_known(self) -> bool:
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
            if matches(name, [first]):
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

    def walk(self, path: str) -> Found | Problem:
        """Resolve as the kernel does: `..` after a linked folder leaves the link's target."""
        if known := self._walked.get(path):
            return known[0]
        if len(path) > limits.PATH_BYTES or "\0" in path:
            return "absent"
        folder, _, name = path.rpartition("/")
        if folder not in self._walked:
            self._walked[folder] = self._resolve((_ROOT, 0), folder)
        self._walked[path] = self._resolve(self._walked[folder], name)
        return self._walked[path][0]

    def _resolve(self, start: _Progress, path: str) -> _Progress:
        """Each link's target is resolved only once, so no web of links makes this slow."""
        (here, links), names = start, iter(path.split("/"))
        # By link that is being followed: where to go on afterwards.
        suspended: dict[str, tuple[Iterator[str], int]] = {}
        while True:
            if links > _MOST_LINKS:
                here = "link loop"
            if not isinstance(here, Found) or (name := next(names, None)) is None:
                if not suspended:
                    return here, links
                link, (names, before) = suspended.popitem()
                here = "dangling link" if here == "absent" else here
                self._link_ends[link] = here, links
                links += before
                continue
            step = self._step(here, name)
            if not isinstance(step, Found) or step.entry.kind != "link":
                here = step
            elif step.path in suspended:
                here = "link loop"
            elif step.path in self._link_ends:
                here, followed = self._link_ends[step.path]
                links += followed
            elif 0 < len(target := step.entry.target) < limits.PATH_BYTES:
                suspended[step.path] = names, links
                names, links = iter(target.split("/")), 1
                here = _ROOT if target.startswith("/") else here
            else:
                here = "dangling link"

    def _step(self, here: Found, name: str) -> Found | Problem:
        if here.entry.kind != "folder":
            return "absent"
        if name in ("", "."):
            return here
        if name == "..":
            return Found(here.path.rpartition("/")[0] or "/", FOLDER)
        path = f"{here.path.rstrip('/')}/{name}"
        entry = self.entry(path)
        if entry is None:
            return "absent"
        return "unreadable" if entry.kind == "unreadable" else Found(path, entry)
