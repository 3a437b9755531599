"""A tar header whose pax records are parsed here, to withstand crafted ones.

tarfile takes quadratic time over them before Python 3.11.10 and 3.12.6, and copies every global
record into every member.
"""

import tarfile
from collections.abc import Iterator
from typing import Any

from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import decode

_PAX_TYPES = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_MOST_RECORDS = 32


class TarHeader(tarfile.TarInfo):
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
