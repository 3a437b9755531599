"""glibc's ld.so.cache."""

import struct
from contextlib import suppress

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.support import limits
from recipe_lint.support.text import decode

_MAGIC = b"glibc-ld.so.cache1.1"
_HEADER = struct.Struct("=20sI24x")
# Flags, the offsets of the name and the path, and the CPU features that the file needs.
_ENTRY = struct.Struct("=4xII4xQ")


def read_loader_cache(tree: DiskTree) -> dict[str, list[str]]:
    with suppress(OSError):
        if content := tree.content("/etc/ld.so.cache"):
            return parse_loader_cache(content.read(0, limits.TEXT_BYTES))
    return {}


def parse_loader_cache(data: bytes) -> dict[str, list[str]]:
    """The files for each library name. The loader ignores a damaged cache, and so does this."""
    libraries: dict[str, list[str]] = {}
    try:
        # Before glibc 2.32, a table in an older format comes first.
        data = data[data.index(_MAGIC) :]
        for index in range(_HEADER.unpack_from(data)[1]):
            *offsets, features = _ENTRY.unpack_from(data, _HEADER.size + index * _ENTRY.size)
            name, file = (decode(data[at : data.index(b"\0", at)]) for at in offsets)
            if not features:
                libraries.setdefault(name, []).append(file)
    except (ValueError, struct.error):
        return {}
    return libraries
