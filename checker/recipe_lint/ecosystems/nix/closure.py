"""The closure of a store path, from its files alone: a build sandbox has no Nix database.

Nix finds references by reading every byte, which takes seconds for GPU libraries. All that
the loader and Python can follow stands in a few known places, so those are read first, and
the rest only on demand and once.
"""

import hashlib
import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

from recipe_lint.ecosystems.nix.store import STORE_NAME, store_path_of
from recipe_lint.model.binary import ELF_MAGIC
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.support import limits, store
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.graphs import reachable
from recipe_lint.support.groups import grouped_pairs
from recipe_lint.support.text import decode, listing

# Reading a file of this size whole is quicker than parsing it.
_SMALL = limits.MIB
_HASH = 32
_IS_BASE_32 = bytes(byte in b"0123456789abcdfghijklmnpqrsvwxyz" for byte in range(256))
_PROGRAM_FOLDERS = ("bin", "libexec")
_SCANS = store.Store("nix-references", "1")
# A file of nothing but digits has a candidate for a hash at every byte.
_MOST_STORED = 500_000
_FILE, _LINK = ListedFile(), ListedFile(is_link=True)


class Contents(NamedTuple):
    files: dict[str, ListedFile]
    # The store paths that its links, binaries, wrappers and propagated inputs name.
    references: frozenset[str]
    # Those that it cannot work without, and which are not there, each with the file that names it.
    absent: dict[str, str]


class Store:
    """Remembers each path that it has read, since the outputs of one build share most of them."""

    def __init__(self, root: str, folder: str) -> None:
        self.root = root
        self.folder = folder
        self._prefix = os.fsencode(f"{folder}/")
        self._reference = re.compile(re.escape(self._prefix) + STORE_NAME.encode())
        self._contents: dict[str, Contents] = {}
        self._referrers: dict[str, dict[str, list[str]]] = {}
        # What readers have made of some paths.
        self.packages: dict[tuple[str, ...], list[Package]] = {}
        self._present: dict[str, bool] = {}
        self._unreadable: set[str] = set()

    def followed_closure(self, start: str) -> list[str]:
        """All that can be reached from `start`. Raises CheckError if some of it is gone."""
        paths = reachable([start], lambda path: sorted(self.contents(path).references))
        absent = {gone: by for path in paths for gone, by in self.contents(path).absent.items()}
        if absent:
            raise CheckError(self._why_incomplete(start, absent))
        return paths

    def whole_closure(self, start: str) -> list[str]:
        """What `nix-store -qR` lists."""
        return reachable([start], lambda path: sorted(self.referrers(path)))

    def referrers(self, path: str) -> dict[str, list[str]]:
        """For each store path that this one refers to, the files and links that do."""
        if path not in self._referrers:
            known, mentions = self._by_hash, self._hashes_in(path)
            named = grouped_pairs((file, known[each]) for file, each in mentions if each in known)
            pairs = ((other, file) for file in named for other in sorted(set(named[file])))
            self._referrers[path] = grouped_pairs(pairs)
        return self._referrers[path]

    def named_in(self, files: Iterable[str]) -> list[str]:
        """The store paths that are there, and whose hash is anywhere in these files or links."""
        return sorted({self._by_hash[x] for _, x in self._scan(files) if x in self._by_hash})

    def size_of(self, paths: Iterable[str]) -> int:
        files = (file for path in paths for file in self.contents(path).files)
        return sum(self._status(file).st_size for file in files)

    def contents(self, path: str) -> Contents:
        if path not in self._contents:
            self._contents[path] = self._read(path)
        return self._contents[path]

    @cached_property
    def _by_hash(self) -> dict[str, str]:
        # A lock file lies beside a path that is being built, and has its hash.
        names = sorted(
            filter(re.compile(STORE_NAME).fullmatch, os.listdir(self.root + self.folder))
        )
        return {name[:_HASH]: f"{self.folder}/{name}" for name in reversed(names)}

    def _hashes_in(self, path: str) -> Iterable[tuple[str, str]]:
        """The scan of a store path, from the cache as long as none of its files has changed."""
        files = self.contents(path).files
        states = [(x.st_ino, x.st_size, x.st_ctime_ns) for x in map(self._status, files)]
        key = hashlib.sha256(repr((self.root, list(files), states)).encode()).hexdigest()
        if (found := _SCANS.load(key)) is not None:
            return list(found)
        rest = self._scan(files)
        found = list(islice(rest, _MOST_STORED))
        if len(found) < _MOST_STORED and self._unreadable.isdisjoint(files):
            _SCANS.save(key, found)
        return chain(found, rest)

    def _scan(self, files: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Each file with whatever in it could be a hash, whether or not the store has that."""
        for file in files:
            for data in self._chunks(file):
                yield from ((file, each.decode()) for each in set(_hashes(data)))

    def _status(self, file: str) -> os.stat_result:
        return os.lstat(self.root + file)

    def _chunks(self, path: str) -> Iterator[bytes]:
        """They overlap, so that every hash is whole in one."""
        if os.path.islink(self.root + path):
            yield os.readlink(os.fsencode(self.root + path))
        elif file := self._open(path):
            with file:
                rest = b""
                while chunk := file.read(limits.MIB):
                    yield rest + chunk
                    rest = chunk[1 - _HASH :]

    def _read(self, path: str) -> Contents:
        files = dict(self._list(path))
        references: set[str] = set()
        absent: dict[str, str] = {}
        for file, listed in files.items():
            for named in filter(None, map(store_path_of, self._followed(path, file, listed))):
                if posixpath.dirname(named) == self.folder and self._has(named):
                    references.add(named)
                elif self._should_be_here(named):
                    absent.setdefault(named, file)
        return Contents(files, frozenset(references), absent)

    def _list(self, path: str) -> Iterator[tuple[str, ListedFile]]:
        mode = self._status(path).st_mode
        if not stat.S_ISDIR(mode):
            yield path, _LINK if stat.S_ISLNK(mode) else _FILE
            return
        pending = [path]
        for folder in pending:
            for entry in sorted(os.scandir(self.root + folder), key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{folder}/{entry.name}")
                else:
                    yield f"{folder}/{entry.name}", _LINK if entry.is_symlink() else _FILE

    def _followed(self, path: str, file: str, listed: ListedFile) -> list[str]:
        """The paths to which one file leads."""
        folder, _, name = file.rpartition("/")
        if listed.is_link:
            return [posixpath.normpath(posixpath.join(folder, os.readlink(self.root + file)))]
        top = folder[len(path) + 1 :].partition("/")[0]
        is_propagation = top == "nix-support" and name.startswith("propagated-")
        is_binary = top in _PROGRAM_FOLDERS or name.endswith(".so") or ".so." in name
        is_binary = is_binary or ("." not in name and os.access(self.root + file, os.X_OK))
        opened = self._open(file) if is_propagation or is_binary else None
        if opened is None:
            return []
        with opened:
            if is_propagation:
                return decode(opened.read(limits.METADATA_BYTES)).split()
            return self._named_by_program(opened)

    def _named_by_program(self, file: BinaryIO) -> list[str]:
        is_small = os.fstat(file.fileno()).st_size <= _SMALL
        head = file.read(_SMALL if is_small else 4096)
        mentioned = self._mentions(head)
        present = list(filter(self._has, mentioned))
        if is_small and present and len(present) == len(mentioned):
            return present
        # Any text may name a path that never was a dependency; these places do not.
        if head.startswith(ELF_MAGIC):
            return present + _loader_paths(file)
        return present + [decode(path) for path in re.findall(rb"\A#! *(\S+)", head)]

    def _mentions(self, data: bytes) -> set[str]:
        # `find` is several times faster than the pattern's own search.
        found, at = set(), data.find(self._prefix)
        while at >= 0:
            if match := self._reference.match(data, at):
                found.add(decode(match[0]))
            at = data.find(self._prefix, at + 1)
        return found

    def _open(self, path: str) -> BinaryIO | None:
        """None for what is unreadable, which is a rule's to report, or is no regular file."""
        try:
            is_regular = stat.S_ISREG(self._status(path).st_mode)
            return open(self.root + path, "rb", buffering=0) if is_regular else None
        except OSError:
            self._unreadable.add(path)
            return None

    def _has(self, path: str) -> bool:
        if path not in self._present:
            self._present[path] = os.path.lexists(self.root + path)
        return self._present[path]

    def _should_be_here(self, path: str) -> bool:
        """A path in another store is a leak, unless this store is that one, moved."""
        folder, name = posixpath.split(path)
        return self.folder.endswith(folder) or self._has(f"{self.folder}/{name}")

    def _why_incomplete(self, start: str, absent: dict[str, str]) -> str:
        first = min(absent)
        folder = posixpath.dirname(first)
        if folder != self.folder:
            root = (self.root + self.folder).removesuffix(folder)
            remedy = f"pass --root {root}"
            if not self.folder.endswith(folder):
                remedy = f"move it to DIR{folder} and pass --root DIR"
            return f"this store was built as {folder}, and its files refer to that: {remedy}"
        return (
            f"its closure is incomplete: the store lacks {listing(sorted(absent), 2)}, "
            f"which {absent[first]} refers to. Copy the whole closure with `nix copy`, "
            f"or restore it with `nix-store --verify --repair`, then check {start} again"
        )


def _hashes(data: bytes) -> Iterator[bytes]:
    """Whatever could be one. Nix needs no more: a compressed file may keep only the hash."""
    # Every fourth byte tells where to look closer, which saves a third of the time.
    for first, last in _runs(data[::4], _HASH // 4):
        near = data[max(0, first * 4 - 3) : last * 4]
        for start, end in _runs(near, _HASH):
            yield from (near[at : at + _HASH] for at in range(start, end - _HASH + 1))


def _runs(data: bytes, shortest: int) -> Iterator[tuple[int, int]]:
    """Where each stretch of base 32 starts and ends."""
    marks, run, end = data.translate(_IS_BASE_32) + b"\0", b"\1" * shortest, 0
    while (start := marks.find(run, end)) >= 0:
        end = marks.find(0, start)
        yield start, end


def _loader_paths(file: BinaryIO) -> list[str]:
    """An ELF file's interpreter, run paths and linked libraries."""
    from elftools.common.exceptions import ELFError

    from recipe_lint.binaries.dynamic import Dynamic
    from recipe_lint.binaries.image import Image

    try:
        image = Image(Extent.of_file(file.fileno()))
        image.read_tables()
        dynamic = Dynamic(image)
        lists = [s for tag in ("DT_RUNPATH", "DT_RPATH", "DT_NEEDED") for s in dynamic.strings(tag)]
        lists.append(image.interpreter() or "")
    except ELFError:
        return []
    return [path for each in lists for path in each.split(":") if path.startswith("/")]
