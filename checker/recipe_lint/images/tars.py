"""The members of tar files, plain or compressed, whose contents stay readable at any offset."""

import hashlib
import os
import re
import tarfile
import tempfile
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from typing import IO

from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.background import prefetched
from recipe_lint.support.compression import (
    Compression,
    DecodingError,
    decompress,
    reading_archive,
)
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.progress import Advance
from recipe_lint.support.tar_stream import Stream, tar_members

_MAGIC: dict[bytes, Compression] = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
# zlib copies the input that it has not used yet, so large pieces would be slow.
_PACKED_BYTES = 256 * 1024
# A file counts once more for each so many characters of its path and its link's target.
_CHARACTERS_PER_FILE = 256


def _compression_of(content: Extent) -> Compression | None:
    head = content.read(0, 4)
    return next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None)


def is_tar(content: Extent) -> bool:
    start = content.read(0, limits.MIB)
    if compression := _compression_of(content):
        with suppress(DecodingError):
            return next(decompress([start], compression))[257:262] == b"ustar"
        return False
    return start[257:262] == b"ustar"


def verified(content: Extent, digest: str | None, name: str) -> Iterator[bytes]:
    """Its bytes. After the last of them it raises CheckError if they have another digest."""
    if digest and not re.fullmatch("sha(256|512):[0-9a-f]+", digest):
        raise CheckError(f"{name} has the digest {digest[:80]!r}, which is of no known kind")
    kind, _, expected = (digest or "sha256:").partition(":")
    found = hashlib.new(kind)
    for chunk in content.chunks(_PACKED_BYTES):
        found.update(chunk if digest else b"")
        yield chunk
    if digest and found.hexdigest() != expected:
        raise CheckError(f"{name} is damaged: it does not have its digest, {digest}")


class Unpacker:
    """Reads the tar files of one target, which share its limits and one temporary file.

    That file has no name, and lasts as long as any member's content does.
    """

    def __init__(self, packed_bytes: int) -> None:
        excess = f"it has more files than the limit of {limits.IMAGE_FILES} allows"
        self.files = Allowance(limits.IMAGE_FILES, excess)
        plausible = max(limits.EXPANSION_FREE_BYTES, limits.EXPANSION_RATIO * packed_bytes)
        self._room = min(plausible, limits.IMAGE_BYTES)

    def members(
        self, content: Extent, digest: str | None, name: str, advance: Advance
    ) -> Iterator[tuple[tarfile.TarInfo, Extent]]:
        chunks = _advancing(verified(content, digest, name), advance)
        with reading_archive(), ExitStack() as threads:
            stream: _Plain | _Unpacked = _Plain(content)
            if compression := _compression_of(content):
                packed = threads.enter_context(closing(prefetched(chunks, 8)))
                plain = prefetched(decompress(packed, compression), 64)
                stream = _Unpacked(threads.enter_context(closing(plain)), self)
            elif digest:
                deque(chunks, 0)
            for member, extent in tar_members(stream, self._room):
                self.files.spend(1 + len(member.name + member.linkname) // _CHARACTERS_PER_FILE)
                yield member, extent
        self._room -= stream.size

    @cached_property
    def scratch(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, file)
        return file


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing tries the failed write again.
        file.close()


def _advancing(chunks: Iterator[bytes], advance: Advance) -> Iterator[bytes]:
    for chunk in chunks:
        advance(len(chunk))
        yield chunk


class _Plain(Stream):
    def __init__(self, content: Extent) -> None:
        self._content, self.size = content, content.size

    def read(self, size: int, offset: int) -> bytes:
        return self._content.read(offset, size)

    def release(self, offset: int) -> None:
        pass


class _Unpacked(Stream):
    """Appended to the temporary file as far as it has been read."""

    def __init__(self, chunks: Iterator[bytes], unpacker: Unpacker) -> None:
        self._chunks, self._unpacker = chunks, unpacker
        self._start, self.size = unpacker.scratch.tell(), 0

    def read(self, size: int, offset: int) -> bytes:
        file = self._unpacker.scratch
        while self.size < offset + size and (chunk := next(self._chunks, b"")):
            try:
                file.write(chunk)
                file.flush()
            except OSError as error:
                raise CheckError(
                    f"cannot write to {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with room for all that it unpacks to"
                ) from None
            self.size += len(chunk)
        return os.pread(file.fileno(), max(0, min(size, self.size - offset)), self._start + offset)

    def release(self, offset: int) -> None:
        pass
