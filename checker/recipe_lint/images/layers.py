"""Layers applied in order, as an overlay file system shows them. Nothing is written to disk."""

import hashlib
import posixpath
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.members import judge_content
from recipe_lint.model.binary import Damage, ElfFacts, ElfRequest
from recipe_lint.model.facts import stem_of
from recipe_lint.model.tree import FOLDER, Entry, Found
from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance, safe_path
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import decode

_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"


class _File(NamedTuple):
    """Anything but a folder."""

    entry: Entry
    content: Extent | None
    layer: str


_Folder = dict[str, "_Folder | _File"]


@dataclass
class Layers:
    # Each folder that is made counts against it, since one deep path makes a hundred.
    allowance: Allowance
    top: _Folder = field(default_factory=dict)
    # By a file's name without its version: the last path and layer at which one was deleted.
    deleted: dict[str, dict[str, str]] = field(default_factory=dict)

    def apply(self, members: Iterable[tuple[tarfile.TarInfo, Extent]], layer: str) -> None:
        """`layer` is its name in words. A whiteout hides only what the earlier layers have."""
        added: list[tuple[str, _File | str | None]] = []
        for member, content in members:
            path = safe_path(member.name.lstrip("/"))
            folder, name = posixpath.split(path)
            if name.startswith(_WHITEOUT):
                self._white_out(folder, name, layer)
            elif member.islnk():
                added.append((path, safe_path(member.linkname.lstrip("/"))))
            elif path:
                added.append((path, None if member.isdir() else _file(member, content, layer)))
        for path, file in added:
            if file is None:
                self._folder(path)
                continue
            original = self.at(file) if isinstance(file, str) else file
            if not isinstance(original, _File):
                raise CheckError(f"{path} is a hard link to no earlier file")
            folder, name = posixpath.split(path)
            self._folder(folder)[name] = original._replace(layer=layer)

    def at(self, path: str) -> _Folder | _File | None:
        """No link is followed."""
        here: _Folder | _File | None = self.top
        for name in filter(None, path.split("/")):
            here = here.get(name) if isinstance(here, dict) else None
        return here

    def _folder(self, path: str) -> _Folder:
        """A folder replaces a link or a file in its way, so no member is put through a link."""
        here = self.top
        for name in filter(None, path.split("/")):
            if not isinstance(inner := here.get(name), dict):
                self.allowance.spend(1)
                inner = here[name] = {}
            here = inner
        return here

    def _white_out(self, path: str, mark: str, layer: str) -> None:
        if not isinstance(folder := self.at(path), dict):
            return
        for name in list(folder) if mark == _OPAQUE else [mark.removeprefix(_WHITEOUT)]:
            for file in _files_in(folder.pop(name, {}), posixpath.join("/", path, name)):
                self.deleted.setdefault(stem_of(file), {})[file] = layer


def _files_in(item: _Folder | _File, path: str) -> Iterator[str]:
    if isinstance(item, _File):
        yield path
        return
    for name, inner in item.items():
        yield from _files_in(inner, f"{path}/{name}")


def _file(member: tarfile.TarInfo, content: Extent, layer: str) -> _File:
    if member.issym():
        return _File(Entry("link", target=member.linkname), None, layer)
    if not member.isfile():
        return _File(Entry("special"), None, layer)
    # A hard link gets the same entry, and with it the same identity.
    return _File(
        Entry("file", member.size, "", bool(member.mode & 0o111), object()), content, layer
    )


class LayeredTree(DiskTree):
    """`root` is the archive itself, so no path under it exists on this machine."""

    def __init__(self, layers: Layers, root: str, own: Iterable[str] = ("/",)) -> None:
        super().__init__(root, own)
        self._layers = layers

    def within(self, own: Iterable[str]) -> "LayeredTree":
        return LayeredTree(self._layers, self.root, own)

    def entry(self, path: str) -> Entry | None:
        item = self._layers.at(path)
        return FOLDER if isinstance(item, dict) else item.entry if item else None

    def _children(self, folder: str) -> Iterable[str]:
        return item if isinstance(item := self._layers.at(folder), dict) else ()

    def content(self, path: str) -> Extent | None:
        found = self.find(path)
        item = self._layers.at(found.path) if found else None
        return item.content if isinstance(item, _File) else None

    def _text(self, path: str) -> str | None:
        content = self.content(path)
        return decode(content.read(0, limits.METADATA_BYTES)) if content else None

    def sha256(self, path: str) -> str | None:
        digest, content = hashlib.sha256(), self.content(path)
        for chunk in content.chunks(limits.MIB) if content else ():
            digest.update(chunk)
        return digest.hexdigest() if content else None

    def _read_binary(
        self, path: str, request: ElfRequest, allowance: Allowance | None
    ) -> ElfFacts | Damage | None:
        content = self.content(path)
        return judge_content(path, content, request, allowance) if content else None

    def layer_of(self, path: str) -> str | None:
        folder, name = posixpath.split(path)
        found = self.walk(folder)
        item = self._layers.at(f"{found.path}/{name}") if isinstance(found, Found) else None
        return item.layer or None if isinstance(item, _File) else None

    def deleted(self, stem: str) -> Sequence[tuple[str, str]]:
        pairs = self._layers.deleted.get(stem, {}).items()
        return [(path, layer) for path, layer in pairs if not self._layers.at(path)]
