"""Archive members on their way into a tree: checked, counted, and spooled only if they are ELF."""

import posixpath
import tempfile
from collections.abc import Callable, Iterable
from typing import IO, NamedTuple

from recipe_lint.elf.facts import ELF_MAGIC, HEAD_BYTES, Damage, judge_other
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.source import ReadRequest
from recipe_lint.model.tree import Entry
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import decode, matches

Read = Callable[[int], bytes | memoryview]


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
        self._path_bytes += len(name) + 64 * name.count("/")
        if not 0 <= size <= limits.MEMBER_BYTES:
            raise CheckError(f"{name} claims {size} bytes; the limit is {limits.MEMBER_BYTES}")
        if self._bytes > self.most_bytes:
            raise CheckError(f"it unpacks to more than the limit of {self.most_bytes} bytes")
        if self._members > limits.MEMBERS or self._path_bytes > 4 * limits.ALL_PATHS_BYTES:
            raise CheckError(f"it has more files than the limit of {limits.MEMBERS} allows")

    def keeps_text(self, size: int) -> bool:
        if size > limits.TEXT_BYTES:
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
    if matches(path, request.texts) and budget.keeps_text(size):
        return Member(path, entry, text=decode(head + read_exactly(read, size - len(head))))
    return Member(path, entry, damage=judge_other(path, head))


def _spool(head: bytes, read: Read, remaining: int) -> IO[bytes]:
    # The file has no name, so nothing is left behind however we end.
    spool = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        spool.write(head)
        while remaining:
            piece = read(min(remaining, limits.MIB))
            if not piece:
                raise EOFError("the archive ends in the middle of a file")
            spool.write(piece)
            remaining -= len(piece)
        spool.flush()
    except BaseException:
        spool.raw.close()
        raise
    return spool


def fill_tree(tree: MemoryTree, members: Iterable[Member], request: ReadRequest) -> list[str]:
    """Read each member's facts into `tree`, and return what was odd about them."""
    from recipe_lint.elf.reader import read_elf

    anomalies = []
    for member in members:
        path = member.path
        if path in tree.entries:
            anomalies.append(f"{path.split('/', 2)[-1]} is in the archive more than once")
            tree.binaries.pop(path, None)
        entry, binary, text = member.entry, member.damage, member.text
        if member.same_as:
            if member.same_as not in tree.entries:
                raise CheckError(f"{path.split('/', 2)[-1]} is a hard link to no earlier file")
            entry, text = tree.entries[member.same_as], tree.texts.get(member.same_as)
            if facts := tree.binaries.get(member.same_as):
                tree.binaries[path] = facts
        tree.add(path, entry)
        if member.spool:
            with member.spool:
                tree.binaries[path] = read_elf(member.spool.fileno(), request.elf)
        elif binary:
            tree.binaries[path] = binary
        elif text is not None:
            tree.texts[path] = text
    _refuse_writes_through_links(tree)
    return anomalies


def _refuse_writes_through_links(tree: MemoryTree) -> None:
    for folder in {posixpath.dirname(path) for path in tree.entries}:
        while folder != "/":
            if folder in tree.entries and tree.entries[folder].kind != "folder":
                name = folder.split("/", 2)[-1]
                raise CheckError(f"it is unsafe: it has files under {name}, which is no folder")
            folder = posixpath.dirname(folder)
