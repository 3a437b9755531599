"""A stream that is written ahead to a temporary file, and read from there at any offset.

The file has no name, so nothing is left behind however we end. The stream is cut into parts, and
the file into slots of the same size. Once a part has been read, its slot is used again.

The writer is a thread or a process, and talks to the reader through a pipe. It sends (length, slot,
progress) as it writes, and last an error message, which is empty if all went well. The reader
sends the first part that it may still read, and the last part that it has asked for.
"""

import errno
import io
import os
import tempfile
from collections import deque
from collections.abc import Generator
from contextlib import closing, suppress
from multiprocessing.connection import Connection, Pipe
from typing import IO

from recipe_lint.support import limits
from recipe_lint.support.background import can_fork, start_thread
from recipe_lint.support.errors import CheckError, describe, describe_fault
from recipe_lint.support.progress import Advance

# Each piece of the stream, with how far it advances the progress bar.
Pieces = Generator[tuple[bytes, int], None, None]

_PART_BYTES = 32 * limits.MIB
# Enough to keep the writer busy while the reader starts up, or scans a large binary.
_PARTS_AHEAD = 8
# Waking the reader for less than this takes a tenth longer, since it competes with decompressing.
_BYTES_PER_MESSAGE = 4 * limits.MIB
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Spool:
    def __init__(self, pieces: Pieces, own_process: bool = False) -> None:
        self.advance: Advance = lambda amount: None
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._pipe, writers_end = Pipe()
        self._slot_of_part: list[int] = []
        self._written = 0
        self._needed_parts = 0, 0
        # None until the stream has ended.
        self._error: str | None = None
        writer = _Writer(open(os.dup(self._file.fileno()), "wb", 0), writers_end, pieces)  # noqa: SIM115
        forked = own_process and can_fork() and self._fork(writer)
        self._thread = None if forked else start_thread(writer.run)

    def read(self, size: int, offset: int) -> bytes:
        """Waits for the bytes. If an error ended the stream before them, it raises that error."""
        end = offset + size
        if end > self._written:
            end = min(end, self._wait_for(end))
        # Joining a list of pieces would hold a large table twice.
        content = io.BytesIO()
        while offset < end:
            part, start = divmod(offset, _PART_BYTES)
            length = min(end - offset, _PART_BYTES - start)
            place = self._slot_of_part[part] * _PART_BYTES + start
            piece = os.pread(self._file.fileno(), length, place)
            if length == size:
                return piece
            content.write(piece)
            offset += length
        return content.getvalue()

    def release(self, offset: int) -> None:
        """Nothing before `offset` will be read any more."""
        self._send_needed_parts(offset // _PART_BYTES, self._needed_parts[1])

    def close(self) -> None:
        # The writer closes the file after us, so it is the one to wait while the space is freed.
        self._file.close()
        self._pipe.close()
        if self._thread:
            self._thread.join()

    def _fork(self, writer: "_Writer") -> bool:
        try:
            pid = os.fork()
        except OSError:
            return False
        if not pid:
            try:
                self._pipe.close()
                writer.run()
            finally:
                os._exit(0)
        writer.close()
        start_thread(lambda: _reap(pid))
        return True

    def _send_needed_parts(self, first: int, last: int) -> None:
        if (first, last) != self._needed_parts:
            self._needed_parts = first, last
            with suppress(OSError):  # If the writer is gone, `_wait_for` reports it.
                self._pipe.send(self._needed_parts)

    def _wait_for(self, end: int) -> int:
        self._send_needed_parts(self._needed_parts[0], end // _PART_BYTES)
        while self._written < end and self._error is None:
            try:
                message = self._pipe.recv()
            except (EOFError, OSError):
                raise CheckError("the process that unpacks it was killed") from None
            if isinstance(message, str):
                self._error = message
                break
            length, slot, progress = message
            if self._written % _PART_BYTES == 0:
                self._slot_of_part.append(slot)
            self._written += length
            self.advance(progress)
        if self._error and self._written < end:
            raise CheckError(self._error)
        return self._written


def _reap(pid: int) -> None:
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)


class _Writer:
    def __init__(self, file: IO[bytes], pipe: Connection, pieces: Pieces) -> None:
        self._file, self._pipe, self._pieces = file, pipe, pieces
        self._written = self._reported = self._progress = 0
        self._first_needed = self._last_needed = 0
        # The slots of the latest parts, oldest first.
        self._slots: deque[int] = deque()

    def run(self) -> None:
        """Runs until the reader closes the pipe."""
        with closing(self), suppress(EOFError, ConnectionError):
            error = self._write_all()
            self._report()
            self._pipe.send(error)
            while True:
                self._pipe.recv()

    def close(self) -> None:
        self._pieces.close()
        self._pipe.close()
        self._file.close()

    def _write_all(self) -> str:
        """What went wrong, if anything."""
        try:
            for piece, progress in self._pieces:
                self._progress += progress
                self._append(memoryview(piece))
        except (CheckError, OSError, MemoryError) as error:
            if isinstance(error, OSError) and error.errno in _DISK_FULL:
                return (
                    f"cannot write to {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with room for the package's largest binary and 300 MB"
                )
            return describe(error)
        except Exception as error:
            return describe_fault(error)
        return ""

    def _append(self, piece: memoryview) -> None:
        while piece:
            part, start = divmod(self._written, _PART_BYTES)
            if not start:
                self._take_slot(part)
            slot, room = self._slots[-1], _PART_BYTES - start
            length = os.pwrite(self._file.fileno(), piece[:room], slot * _PART_BYTES + start)
            self._written, piece = self._written + length, piece[length:]
            if length == room or self._written - self._reported >= _BYTES_PER_MESSAGE:
                self._report()

    def _report(self) -> None:
        if length := self._written - self._reported:
            self._pipe.send((length, self._slots[-1], self._progress))
        self._reported, self._progress = self._written, 0

    def _take_slot(self, part: int) -> None:
        """Waits while `part` is too far ahead of the reader."""
        while self._pipe.poll() or part > max(self._first_needed, self._last_needed) + _PARTS_AHEAD:
            self._first_needed, self._last_needed = self._pipe.recv()
        oldest_part = part - len(self._slots)
        if self._slots and oldest_part < self._first_needed:
            self._slots.rotate(-1)
        else:
            self._slots.append(len(self._slots))
