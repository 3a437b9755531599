"""A stream that is written ahead to a temporary file, and read from there at any offset.

The file has no name, so nothing is left behind however we end. The stream is cut into parts, and
the file into slots of that size: the slot of a part that has been read takes a later one.
Writer and reader talk only through a socket, so the writer may be a thread or a process.
"""

import errno
import os
import socket
import struct
import tempfile
from collections import deque
from collections.abc import Generator
from contextlib import closing, suppress
from typing import IO

from recipe_lint.support import limits
from recipe_lint.support.background import start_process, start_thread
from recipe_lint.support.errors import CheckError, describe, describe_fault
from recipe_lint.support.progress import Advance

# Each piece of the stream, with the progress that it stands for.
Pieces = Generator[tuple[bytes, int], None, None]

_PART_BYTES = 32 * limits.MIB
# Enough to go on while the reader starts up, or scans a large binary.
_PARTS_AHEAD = 8
# To the reader: bytes written, their slot, and progress. No bytes means the end; then the second
# field is the length of the error message that follows.
_NEWS = struct.Struct("QQQ")
# To the writer: the first part that may still be read, and the last that is waited for.
_NEEDS = struct.Struct("QQ")
_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Spool:
    def __init__(self, pieces: Pieces, own_process: bool = False) -> None:
        """A process of its own never waits for our interpreter, but needs us to have one thread."""
        self.advance: Advance = lambda amount: None
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        self._slots: list[int] = []
        self._written = 0
        self._needs = 0, 0
        # None while the stream goes on, and empty if it ended well.
        self._ending: str | None = None
        writer = _Writer(open(os.dup(self._file.fileno()), "wb", 0), theirs, pieces)  # noqa: SIM115

        def in_child() -> None:
            self._socket.close()
            writer.run()

        if own_process and start_process(in_child):
            writer.close()
            self._thread = None
        else:
            self._thread = start_thread(writer.run)

    def read(self, size: int, offset: int) -> bytes:
        """Waits for the bytes. Past the stream's end, it raises what ended the stream."""
        end = offset + size
        if end > self._written:
            end = min(end, self._wait_for(end))
        pieces = []
        while offset < end:
            part, start = divmod(offset, _PART_BYTES)
            length = min(end - offset, _PART_BYTES - start)
            place = self._slots[part] * _PART_BYTES + start
            pieces.append(os.pread(self._file.fileno(), length, place))
            offset += length
        return b"".join(pieces)

    def release(self, offset: int) -> None:
        """Nothing before `offset` will be read any more."""
        self._tell(offset // _PART_BYTES, self._needs[1])

    def close(self) -> None:
        # The writer lets go last, since freeing hundreds of megabytes takes a while.
        self._file.close()
        self._socket.close()
        if self._thread:
            self._thread.join()

    def _tell(self, first: int, last: int) -> None:
        if (first, last) != self._needs:
            self._needs = first, last
            with suppress(OSError):  # That the writer is gone shows when we wait for it.
                self._socket.sendall(_NEEDS.pack(first, last), _NO_SIGNAL)

    def _wait_for(self, end: int) -> int:
        self._tell(self._needs[0], end // _PART_BYTES)
        while self._written < end and self._ending is None:
            news = _receive(self._socket, _NEWS.size)
            if not news:
                raise CheckError("the process that unpacks it was killed")
            length, slot, progress = _NEWS.unpack(news)
            if not length:
                self._ending = _receive(self._socket, slot).decode("utf-8", "surrogatepass")
            elif self._written % _PART_BYTES == 0:
                self._slots.append(slot)
            self._written += length
            self.advance(progress)
        if self._ending and self._written < end:
            raise CheckError(self._ending)
        return self._written


class _Writer:
    def __init__(self, file: IO[bytes], connection: socket.socket, pieces: Pieces) -> None:
        self._file, self._socket, self._pieces = file, connection, pieces
        self._written = 0
        self._first_needed = self._last_needed = 0
        # The slots of the latest parts, oldest first.
        self._slots: deque[int] = deque()

    def run(self) -> None:
        with closing(self), suppress(ConnectionError):
            ending = self._write_all().encode("utf-8", "surrogatepass")
            self._socket.sendall(_NEWS.pack(0, len(ending), 0) + ending, _NO_SIGNAL)
            while self._socket.recv(4096):
                pass

    def close(self) -> None:
        self._pieces.close()
        self._socket.close()
        self._file.close()

    def _write_all(self) -> str:
        """What went wrong, if anything."""
        try:
            for piece, progress in self._pieces:
                self._append(memoryview(piece), progress)
        except (CheckError, OSError, MemoryError) as error:
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                return (
                    f"cannot write to {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with room for the package's largest binary and 300 MB"
                )
            return describe(error)
        except Exception as error:
            return describe_fault(error)
        return ""

    def _append(self, piece: memoryview, progress: int) -> None:
        while piece:
            part, start = divmod(self._written, _PART_BYTES)
            if not start:
                self._begin(part)
            slot = self._slots[-1]
            length = os.pwrite(
                self._file.fileno(), piece[: _PART_BYTES - start], slot * _PART_BYTES + start
            )
            self._written += length
            self._socket.sendall(_NEWS.pack(length, slot, progress), _NO_SIGNAL)
            piece, progress = piece[length:], 0

    def _begin(self, part: int) -> None:
        while self._has_mail() or part > max(self._first_needed, self._last_needed) + _PARTS_AHEAD:
            if not (needs := _receive(self._socket, _NEEDS.size)):
                raise BrokenPipeError
            self._first_needed, self._last_needed = _NEEDS.unpack(needs)
        if self._slots and part - len(self._slots) < self._first_needed:
            self._slots.rotate(-1)
        else:
            self._slots.append(len(self._slots))

    def _has_mail(self) -> bool:
        with suppress(BlockingIOError):
            return bool(self._socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
        return False


def _receive(connection: socket.socket, size: int) -> bytes:
    """`size` bytes, or none if the other side is gone."""
    data = b""
    with suppress(ConnectionError):
        while len(data) < size and (more := connection.recv(size - len(data))):
            data += more
    return data if len(data) == size else b""
