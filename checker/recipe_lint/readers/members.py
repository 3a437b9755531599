"""Archive members on their way into a tree: checked, counted, and spooled only if they are ELF."""

import errno
import os
import posixpath
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, NamedTuple

from recipe_lint.elf.allowance import Allowance
from recipe_lint.elf.facts import ELF_MAGIC, HEAD_BYTES, Damage, ElfFacts, judge_other
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.source import VIRTUAL_PREFIX, ReadRequest
from recipe_lint.model.tree import Entry
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import decode, footprint, matches

Read = Callable[[int], bytes | memoryview]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Member(NamedTuple):
    path: str
    entry: Entry
    spool: IO[bytes] | None = None
    damage: Damage | None = None
    text: str | None = None
    # The earlier member that this one is a hard link to.
    same_as: str | None = None


def safe_path(name: str) -> str:
    """A member's name as a clean relative path. One that could leave the prefix is refused."""
    parts = name.split("/")
    if len(name) > limits.PATH_BYTES or len(parts) > limits.PATH_DEPTH:
        raise CheckError(f"the path {name[:80]!r}... is implausibly long or deep")
    if name.startswith("/") or ".." in parts or "\0" in name:
        raise CheckError(f"it is unsafe: the path {name!r} leads outside the package")
    return "/".join(part for part in parts if part not in ("", "."))


class Budget:
    """Refuses an archive as soon as its headers promise more than the limits allow."""

    def __init__(self, packed_bytes: int) -> None:
        plausible = max(limits.EXPANSION_FREE_BYTES, packed_bytes * limits.EXPANSION_RATIO)
        self.most_bytes = min(limits.PAYLOAD_BYTES, plausible)
        self._bytes = self._members = self._path_bytes = self._text_bytes = 0

    def admit(self, name: str, size: int) -> None:
        self._bytes += size
        self._members += 1
        self._path_bytes += footprint(name) + 16 * name.count("/")
        if not 0 <= size <= limits.MEMBER_BYTES:
            raise CheckError(f"{name} claims {size} bytes; the limit is {limits.MEMBER_BYTES}")
        if self._bytes > self.most_bytes:
            raise CheckError(f"it unpacks to more than the limit of {self.most_bytes} bytes")
        if self._members > limits.MEMBERS:
            raise CheckError(f"it has more files than the limit of {limits.MEMBERS} allows")
        if self._path_bytes > limits.ALL_PATHS_BYTES:
            raise CheckError("its paths and links together are longer than the limit allows")

    def keeps_text(self, path: str, size: int) -> bool:
        # A wheel's file list grows with the wheel.
        if size > limits.TEXT_BYTES and not path.endswith(".dist-info/RECORD"):
            return False
        self._text_bytes += size
        return self._text_bytes <= limits.METADATA_BYTES


def read_exactly(read: Read, size: int) -> bytes:
    pieces = []
    while size > 0:
        piece = read(size)
        if not piece:
            raise EOFError("the archive ends in the middle of a file")
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def file_member(
    path: str, entry: Entry, read: Read, request: ReadRequest, budget: Budget
) -> Member:
    """Take from a regular file what the request needs. The rest is left unread."""
    size = entry.size or 0
    head = read_exactly(read, min(size, HEAD_BYTES))
    if head.startswith(ELF_MAGIC):
        return Member(path, entry, spool=_spool(head, read, size - len(head)))
    if matches(path, request.texts) and budget.keeps_text(path, size):
        return Member(path, entry, text=decode(head + read_exactly(read, size - len(head))))
    return Member(path, entry, damage=judge_other(path, head))


def _spool(head: bytes, read: Read, remaining: int) -> IO[bytes]:
    # The file has no name, so nothing is left behind however we end.
    spool = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        if remaining > limits.MIB and hasattr(os, "posix_fallocate"):
            # Reserving the blocks at once makes writing them much faster.
            with suppress(OSError):
                os.posix_fallocate(spool.fileno(), 0, len(head) + remaining)
        spool.write(head)
        while remaining:
            piece = read(min(remaining, limits.MIB))
            if not piece:
                raise EOFError("the archive ends in the middle of a file")
            spool.write(piece)
            remaining -= len(piece)
        spool.flush()
    except BaseException as error:
        spool.raw.close()
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise CheckError(
                f"cannot write to {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with room for the package's binaries"
            ) from None
        raise
    return spool


def fill_tree(tree: MemoryTree, members: Iterable[Member], request: ReadRequest) -> list[str]:
    """Read each member's facts into `tree`, and return what was odd about them."""
    from recipe_lint.elf.reader import read_elf

    anomalies, allowance = [], Allowance()
    spent_on: dict[str, int] = {}
    for member in members:
        path, entry, text, before = member.path, member.entry, member.text, allowance.left
        binary: ElfFacts | Damage | None = member.damage
        if member.spool:
            with member.spool:
                binary = read_elf(member.spool.fileno(), request.elf, allowance)
        elif member.same_as:
            if member.same_as not in tree.entries:
                raise CheckError(f"{_shown(path)} is a hard link to no earlier file")
            entry, text = tree.entries[member.same_as], tree.texts.get(member.same_as)
            binary = tree.binaries.get(member.same_as)
            # The copy is free, but what is done with it later is not.
            allowance.spend(spent_on.get(member.same_as, 0))
        if path in tree.entries:
            anomalies.append(f"{_shown(path)} is in the archive more than once")
            tree.binaries.pop(path, None)
            tree.texts.pop(path, None)
        tree.add(path, entry)
        if binary:
            tree.binaries[path], spent_on[path] = binary, before - allowance.left
        if text is not None:
            tree.texts[path] = text
    for path in tree.false_folders():
        raise CheckError(f"it is unsafe: it has files under {_shown(path)}, which is no folder")
    return anomalies + stray_links(tree)


def stray_links(tree: MemoryTree) -> list[str]:
    """Links to a dependency's files are usual; links to the user's machine are not."""
    links = ((path, entry.target) for path, entry in tree.entries.items() if entry.kind == "link")
    return [
        f"{_shown(path)} is a link that leads out of the prefix, to {target}"
        for path, target in links
        if posixpath.normpath(posixpath.join(posixpath.dirname(_shown(path)), target)).split("/")[0]
        in ("", "..")
    ]


def _shown(path: str) -> str:
    return path.removeprefix(f"{VIRTUAL_PREFIX}/")
