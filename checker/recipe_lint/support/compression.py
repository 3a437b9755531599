"""Opens zip files and decompresses streams so that a crafted one cannot cause unbounded work."""

import bz2
import os
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal, cast

from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError, describe

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd


Compression = Literal["zstd", "bz2", "gzip"]
BZ2_MAGIC = b"BZh"

_PACKED_BYTES = limits.MIB
# Small enough for the CPU's cache. CPython allocates output in blocks of these three sizes.
_PLAIN_BYTES = (32 + 64 + 256) * 1024


class _GzipDecompressor:
    """zlib's, with the interface that the other two have."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(16 + zlib.MAX_WBITS)
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, most: int) -> bytes:
        plain = self._zlib.decompress(self._zlib.unconsumed_tail + data, most)
        self.needs_input = len(plain) < most
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        return plain


_DECOMPRESSORS: dict[Compression, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "bz2": bz2.BZ2Decompressor,
    "gzip": _GzipDecompressor,
}


class DecodingError(Exception):
    """The compressed data is damaged."""


def packed_chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(_PACKED_BYTES):
        yield chunk


def decompress(chunks: Iterable[bytes], compression: Compression) -> Iterator[bytes]:
    decompressor = _DECOMPRESSORS[compression]()
    streams = total = 0
    # After freeing a block this large, glibc reuses freed memory instead of returning it to the
    # kernel. That avoids most page faults here, and saves 6% of checking an archive.
    bytes(16 * limits.MIB)
    for chunk in chunks:
        while chunk or not (decompressor.needs_input or decompressor.eof):
            if decompressor.eof:
                # Each new stream costs a copy of the chunk. Real files have no tiny streams.
                if (streams := streams + 1) > 1000 + total // 32_768:
                    raise DecodingError("it is cut into implausibly many streams")
                decompressor = _DECOMPRESSORS[compression]()
            try:
                plain = decompressor.decompress(chunk, _PLAIN_BYTES)
            except (OSError, zstd.ZstdError, zlib.error) as error:  # bz2 raises OSError.
                raise DecodingError(str(error)) from None
            chunk = decompressor.unused_data if decompressor.eof else b""
            if plain:
                total += len(plain)
                yield plain
    if not decompressor.eof:
        raise DecodingError("the compressed data ends early")


@contextmanager
def reading_archive() -> Iterator[None]:
    """Turn the many ways in which a decoder gives up into one error."""
    damage = DecodingError, EOFError, zipfile.BadZipFile, zlib.error
    try:
        yield
    except (*damage, NotImplementedError, UnicodeDecodeError) as error:
        raise CheckError(f"the archive is truncated or damaged: {describe(error)}") from None


class _BoundedFile:
    """zipfile trusts a file's offsets, and reads a directory of any size in one piece."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.tell, self.seekable = file.tell, file.seekable
        file.seek(0, os.SEEK_END)
        self.size = file.tell()

    def read(self, size: int = -1) -> bytes:
        if size > (most := limits.ZIP_DIRECTORY_BYTES):
            raise CheckError(f"its zip directory is larger than the limit of {most} bytes")
        return self._file.read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_SET and not 0 <= offset <= self.size:
            raise zipfile.BadZipFile("it points outside itself")
        return self._file.seek(offset, whence)


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """The result lasts as long as `file`, and needs no closing."""
    bounded = _BoundedFile(file)
    try:
        archive = zipfile.ZipFile(cast(IO[bytes], bounded))
    except (ValueError, struct.error) as error:
        raise zipfile.BadZipFile(str(error)) from None
    if sum(member.compress_size for member in archive.infolist()) > bounded.size:
        raise zipfile.BadZipFile("its members overlap, or are longer than the file")
    return archive


def open_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile cannot bound what its other decoders produce.
    usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & 1 or not usual:
        raise CheckError(f"{member.filename} is encrypted, or compressed in an unusual way")
    return archive.open(member)
