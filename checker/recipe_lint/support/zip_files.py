"""Opens zip files so that a crafted one cannot cause much more work than its size suggests."""

import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from recipe_lint.support import limits
from recipe_lint.support.compression import DecodingError
from recipe_lint.support.errors import CheckError, describe

_DAMAGE = (DecodingError, EOFError, zipfile.BadZipFile, zlib.error)


@contextmanager
def reading_archive() -> Iterator[None]:
    """Turn the many ways in which a decoder gives up into one error."""
    try:
        yield
    except (*_DAMAGE, NotImplementedError, UnicodeDecodeError) as error:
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
