"""The readers of `.conda`, `.tar.bz2` and wheels, with the paths and links that they give.

After an odd first byte comes a whole file. After an even one comes a bare tar file, which is
given right checksums and packed: a fuzzer does not get past either by itself.
"""

import bz2
import posixpath
import tarfile
import tempfile
from functools import cache
from pathlib import Path
from typing import IO

from fixtures import raw_archives as raw
from recipe_lint.binaries.place import Place
from recipe_lint.ecosystems.interface import recognise
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.model.tree import Found
from recipe_lint.support.errors import CheckError

_REQUEST = ReadRequest(ElfRequest(), ("*.py",))


def seeds() -> list[bytes]:
    members = [
        raw.member("lib/liba.so.1", b"\x7fELF"),
        raw.member("lib/liba.so", type=tarfile.SYMTYPE, linkname="../lib/liba.so.1"),
        raw.member("lib/libb.so", type=tarfile.LNKTYPE, linkname="lib/liba.so.1"),
        raw.member("site-packages/é.py", b"pass"),
        raw.member("long/" * 25 + "name", format=tarfile.GNU_FORMAT),
    ]
    payload = b"".join(members)
    wheel = raw.wheel({"demo/a.so": b"\x7fELF", "demo-1.0.data/scripts/a.py": b"pass"})
    files = [raw.conda([payload]), bz2.compress(raw.info() + payload), wheel]
    tars = [payload, raw.info(), members[0] + members[2], *members[:2], *members[3:]]
    return [b"\1" + file for file in files] + [b"\0" + tar for tar in tars]


@cache
def _scratch() -> IO[bytes]:
    return tempfile.TemporaryFile(buffering=0)


def parse(data: bytes) -> None:
    if not data:
        return
    file = _scratch()
    file.seek(0)
    file.write(data[1:] if data[0] % 2 else _packed(_with_checksums(data[1:])))
    file.truncate()
    path = Path(f"/proc/self/fd/{file.fileno()}")
    request = _REQUEST._replace(quick=data[0] >= 224)
    try:
        _walk(recognise(Place("fuzz", str(path))).read(request))
    except CheckError as error:
        # The spool's writer hands even an unforeseen exception over as words.
        assert "fault of recipe-lint" not in str(error), error
        raise


def _packed(tar: bytes) -> bytes:
    return raw.conda([raw.END], tar) if tar.startswith(b"info/") else raw.conda([tar])


def _with_checksums(data: bytes) -> bytes:
    tar = bytearray(data + bytes(-len(data) % 512))
    for start in range(0, len(tar), 512):
        if tar[start + 257 : start + 262] == b"ustar":
            tar[start + 148 : start + 156] = b" " * 8
            tar[start + 148 : start + 155] = b"%06o\0" % sum(tar[start : start + 512])
    return bytes(tar)


def _walk(source: Source) -> None:
    for path in source.packages[0].payload or ():
        assert path.startswith("/prefix/") and path == posixpath.normpath(path), path
        found = source.tree.walk(path)
        assert not isinstance(found, Found) or found.entry.kind != "link"
