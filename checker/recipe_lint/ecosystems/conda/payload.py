"""The tar stream in a conda archive. Unpacking it is the slowest step, so it can start first.

This module keeps its imports few: whatever it imports delays that start.
"""

import os
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

from recipe_lint.support.background import prefetched
from recipe_lint.support.compression import (
    BZ2_MAGIC,
    Compression,
    decompress,
    open_zip,
    open_zip_member,
    packed_chunks,
    reading_archive,
)
from recipe_lint.support.errors import CheckError
from recipe_lint.support.spool import Pieces, Spool

# The payloads that `head_start` has begun to unpack, by the archive's real path.
_started: dict[str, Spool] = {}


def compression_of(path: Path) -> Compression:
    with path.open("rb") as file:
        return "bz2" if file.read(len(BZ2_MAGIC)) == BZ2_MAGIC else "zstd"


def component(archive: zipfile.ZipFile, kind: str) -> IO[bytes]:
    """A `.conda` file's "pkg" or "info"."""
    # The members are named after the original file, which may since have been renamed.
    members = [m for m in archive.infolist() if fnmatchcase(m.filename, f"{kind}-*.tar.zst")]
    if len(members) != 1:
        raise CheckError(f"a .conda file has one {kind}-*.tar.zst, and this has {len(members)}")
    return open_zip_member(archive, members[0])


def has_head_start(path: Path) -> bool:
    return os.path.realpath(path) in _started


def open_payload(path: Path) -> "closing[Spool]":
    started = _started.pop(os.path.realpath(path), None)
    return closing(started or Spool(_unpacked(path)))


@contextmanager
def head_start(path: str) -> Iterator[None]:
    """If `path` is a conda archive, start on its payload now, for `open_payload` to take over.

    A forked process unpacks while we import the rest. That is 12% faster than a thread, which has
    to share the interpreter's lock.
    """
    with suppress(OSError):  # `open_payload` will meet the same error, and report it.
        if path.endswith((".conda", ".tar.bz2")) and os.path.isfile(path):
            _started[os.path.realpath(path)] = Spool(_unpacked(Path(path)), own_process=True)
    try:
        yield
    finally:
        while _started:
            _started.popitem()[1].close()


def _unpacked(path: Path) -> Pieces:
    """Reading and decompressing each have a thread, and the spool writes on a third."""
    compression = compression_of(path)
    with reading_archive(), path.open("rb") as archive:
        file = archive if compression == "bz2" else component(open_zip(archive), "pkg")
        with (
            closing(prefetched(packed_chunks(file), depth=4)) as packed,
            closing(prefetched(decompress(packed, compression), depth=32)) as plain,
        ):
            reported = 0
            for piece in plain:
                position = max(reported, os.lseek(archive.fileno(), 0, os.SEEK_CUR))
                yield piece, position - reported
                reported = position
