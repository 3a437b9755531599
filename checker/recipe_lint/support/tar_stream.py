"""The members of a tar stream that cannot be trusted.

conda-package-streaming's `tar_generator` walks it, over a file and a TarFile that keep to our
limits. Its `stream_conda_component` takes neither, so a crafted header could stall it.
"""

import tarfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, Protocol

from conda_package_streaming.package_streaming import tar_generator

from recipe_lint.support import limits
from recipe_lint.support.compression import DecodingError
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import decode

_PAX_TYPES = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_MOST_RECORDS = 32


class TarHeader(tarfile.TarInfo):
    """Parses pax records itself. tarfile takes quadratic time over them before Python 3.11.10 and
    3.12.6, and copies every global record into every member.
    """

    # tarfile names this method as the one for subclasses to override.
    def _proc_member(self, tar: Any) -> Any:
        if self.size < 0:
            raise ValueError("a size is negative")
        if self.type == tarfile.GNUTYPE_SPARSE:
            raise CheckError(f"it is unsafe: {self.name} is a sparse file")
        if self.type not in _PAX_TYPES:
            return super()._proc_member(tar)  # type: ignore[misc]
        records = dict(_records(tar.fileobj.read(_padded(self.size))[: self.size]))
        if self.type == tarfile.XGLTYPE and records.keys() & {"path", "linkpath", "size"}:
            raise ValueError("a global header sets a name or a size")
        member = self.fromtarfile(tar)
        if any(key.startswith("GNU.sparse.") for key in records):
            raise CheckError(f"it is unsafe: {member.name} is a sparse file")
        member.name = records.get("path", member.name)
        member.linkname = records.get("linkpath", member.linkname)
        if "size" in records and member.isfile():
            member.size = int(records["size"])
            tar.offset = member.offset_data + _padded(member.size)
        return member


def _padded(size: int) -> int:
    return size + -size % tarfile.BLOCKSIZE


def _records(data: bytes) -> Iterator[tuple[str, str]]:
    """Each is "LENGTH KEY=VALUE" and a line break, where LENGTH counts all of it."""
    start = 0
    for _record in range(_MOST_RECORDS):
        if data[start : start + 1] in (b"", b"\0"):
            return
        space = data.index(b" ", start, start + 20)
        end = start + int(data[start:space])
        if not space < end <= len(data):
            raise ValueError("a pax record has a wrong length")
        key, _, value = decode(data[space + 1 : end - 1]).partition("=")
        yield key, value
        start = end
    raise ValueError("it has implausibly many pax records")


class Stream(Protocol):
    """Bytes that can be read at any offset, until they are released."""

    def read(self, size: int, offset: int) -> bytes: ...

    def release(self, offset: int) -> None: ...


class BufferedStream:
    """A stream in memory, for small members. It reads no further than it must."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._buffer = bytearray()
        self._start = self._released = 0

    def read(self, size: int, offset: int) -> bytes:
        while self._start + len(self._buffer) < offset + size and (more := next(self._chunks, b"")):
            self._buffer += more
            dropped = min(self._released - self._start, len(self._buffer))
            del self._buffer[:dropped]
            self._start += dropped
        at = offset - self._start
        return bytes(self._buffer[at : at + size])

    def release(self, offset: int) -> None:
        self._released = offset


def tar_members(stream: Stream, most_bytes: int) -> Iterator[tuple[tarfile.TarInfo, Extent]]:
    """Each member with its content, which can be read until the next one is asked for."""
    file = _ForwardFile(stream, most_bytes)
    try:
        for _, member in tar_generator(file, tarfile_open=_open_seekable):
            yield member, Extent(file.content, member.offset_data, member.size)
    except (RecursionError, ValueError, IndexError) as error:
        raise DecodingError(f"a tar header is malformed: {error}") from None
    except tarfile.TarError as error:
        raise DecodingError(str(error)) from None
    # Read on to the end: the checksums come last, and tarfile stops silently at a damaged header.
    while piece := file.read_on(limits.MIB):
        if piece.strip(b"\0"):
            raise DecodingError("there is data after the last readable tar header")


class _ForwardFile:
    """A stream as the file that tarfile reads headers from."""

    def __init__(self, stream: Stream, most_bytes: int) -> None:
        self._stream = stream
        self._most_bytes = most_bytes
        self._position = self._header_bytes = 0

    def content(self, size: int, offset: int) -> bytes:
        data = self._stream.read(size, offset)
        if len(data) < size:
            raise EOFError("the archive ends in the middle of a file")
        return data

    def read_on(self, size: int) -> bytes:
        data = self._stream.read(size, self._position)
        self.seek(self._position + len(data))
        return data

    def read(self, size: int) -> bytes:
        # Only headers are read here. Empty ones take time too, so each counts as at least a block.
        self._header_bytes += max(size, tarfile.BLOCKSIZE)
        if size > limits.MIB or self._header_bytes > 2560 * limits.MEMBERS:
            raise CheckError("its tar headers are implausibly large")
        return self.read_on(size)

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> int:
        if position < self._position:
            raise tarfile.ReadError("a tar header points backwards")
        if position > self._most_bytes:
            raise CheckError(f"it unpacks to more than the limit of {self._most_bytes} bytes")
        self._stream.release(position)
        self._position = position
        return position


class _UncachedTarFile(tarfile.TarFile):
    """TarFile would keep every member's header in memory."""

    def __iter__(self) -> Iterator[tarfile.TarInfo]:
        while member := self.next():
            self.members.clear()  # type: ignore[attr-defined]
            yield member


def _open_seekable(fileobj: IO[bytes], mode: str, encoding: str) -> tarfile.TarFile:
    # tarfile's own stream mode would read every byte, in blocks of 10 KB.
    return _UncachedTarFile(fileobj=fileobj, encoding=encoding, tarinfo=TarHeader)
