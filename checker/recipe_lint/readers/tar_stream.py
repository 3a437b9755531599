"""A compressed tar file as a stream, with reading and decompressing each on its own thread."""

import bz2
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal

from conda_package_streaming.package_streaming import tar_generator

from recipe_lint.readers.tar_header import TarHeader
from recipe_lint.support import limits
from recipe_lint.support.background import prefetched
from recipe_lint.support.errors import CheckError
from recipe_lint.support.progress import Advance

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Compression = Literal["zstd", "bz2"]
DECODING_ERRORS = (EOFError, tarfile.TarError, zstd.ZstdError)

# Larger blocks leave the CPU's cache; smaller ones cost more hand-overs between threads.
_CHUNK = limits.MIB // 4
_DECOMPRESSORS: dict[Compression, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "bz2": bz2.BZ2Decompressor,
}


class TarStream:
    """Decompressed bytes, as a file that can only move forward."""

    def __init__(self, chunks: Iterator[bytes], most_bytes: int) -> None:
        self._chunks = chunks
        self._most_bytes = most_bytes
        self._pending = memoryview(b"")
        self._position = 0
        self._header_bytes = 0

    def take(self, size: int) -> memoryview:
        """Up to `size` bytes, without copying them."""
        if not self._pending:
            self._pending = memoryview(next(self._chunks, b""))
        piece, self._pending = self._pending[:size], self._pending[size:]
        self._position += len(piece)
        if self._position > self._most_bytes:
            raise CheckError(f"it unpacks to more than the limit of {self._most_bytes} bytes")
        return piece

    def read(self, size: int) -> bytes:
        # Only tarfile calls this, for headers, whose size the archive dictates.
        self._header_bytes += size
        if size > limits.MIB or self._header_bytes > 2048 * limits.MEMBERS:
            raise CheckError("its tar headers are implausibly large")
        pieces = []
        while size > 0 and (piece := self.take(size)):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> int:
        if position < self._position:
            raise tarfile.ReadError("a tar header points backwards")
        while self._position < position and self.take(position - self._position):
            pass
        return self._position

    def members(self) -> Iterator[tarfile.TarInfo]:
        """Each member, with the stream standing at its content."""
        try:
            for _, member in tar_generator(self, tarfile_open=_open_seekable):
                yield member
        except (RecursionError, ValueError, IndexError) as error:
            raise tarfile.ReadError(f"a tar header is malformed: {error}") from None
        # Checksums come last, and tarfile takes a damaged header for the end.
        while piece := self.take(_CHUNK):
            if bytes(piece).strip(b"\0"):
                raise tarfile.ReadError("there is data after the last readable tar header")


class _ForgetfulTar(tarfile.TarFile):
    def __iter__(self) -> Iterator[tarfile.TarInfo]:
        while member := self.next():
            self.members.clear()  # type: ignore[attr-defined]
            yield member


def _open_seekable(fileobj: IO[bytes], mode: str, encoding: str) -> tarfile.TarFile:
    # tarfile's own stream mode would copy every byte twice more, in blocks of 10 KB.
    return _ForgetfulTar(fileobj=fileobj, encoding=encoding, tarinfo=TarHeader)


@contextmanager
def tar_stream(
    file: IO[bytes], compression: Compression, most_bytes: int, advance: Advance | None = None
) -> Iterator[TarStream]:
    def packed_chunks() -> Iterator[bytes]:
        while chunk := file.read(_CHUNK):
            if advance:
                advance(len(chunk))
            yield chunk

    with (
        prefetched(packed_chunks(), depth=4) as packed,
        prefetched(_decompress(packed, compression), depth=128) as plain,
    ):
        yield TarStream(plain, most_bytes)


def _decompress(chunks: Iterable[bytes], compression: Compression) -> Iterator[bytes]:
    decompressor = _DECOMPRESSORS[compression]()
    streams = total = 0
    for chunk in chunks:
        while chunk or not (decompressor.needs_input or decompressor.eof):
            if decompressor.eof:
                # Parallel compressors make many streams, but not tiny ones: each costs a copy.
                if (streams := streams + 1) > 1000 + total // 32_768:
                    raise tarfile.CompressionError("it is cut into implausibly many streams")
                decompressor = _DECOMPRESSORS[compression]()
            try:
                plain = decompressor.decompress(chunk, _CHUNK)
            except OSError as error:  # How bz2 reports bad data.
                raise tarfile.CompressionError(str(error)) from None
            chunk = decompressor.unused_data if decompressor.eof else b""
            if plain:
                total += len(plain)
                yield plain
    if not decompressor.eof:
        raise EOFError("the compressed data ends early")
