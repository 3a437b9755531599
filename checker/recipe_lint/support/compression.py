"""Decompressing zstd and bzip2, a bounded piece at a time."""

import bz2
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, Literal

from recipe_lint.support import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Compression = Literal["zstd", "bz2"]
BZ2_MAGIC = b"BZh"

_PACKED_BYTES = limits.MIB
# Small enough for the CPU's cache. CPython allocates output in blocks of these three sizes.
_PLAIN_BYTES = (32 + 64 + 256) * 1024
_DECOMPRESSORS: dict[Compression, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "bz2": bz2.BZ2Decompressor,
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
            except (OSError, zstd.ZstdError) as error:  # bz2 raises OSError.
                raise DecodingError(str(error)) from None
            chunk = decompressor.unused_data if decompressor.eof else b""
            if plain:
                total += len(plain)
                yield plain
    if not decompressor.eof:
        raise DecodingError("the compressed data ends early")
