"""Bytes in bulk: a run that can be read at any offset, wherever it is kept, and a fast search."""

import ctypes
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

_memmem = ctypes.CDLL(None).memmem
_memmem.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t
_memmem.restype = ctypes.c_void_p


class Extent(NamedTuple):
    # Like `os.pread`, it takes a size and an offset. It returns fewer bytes only at the end.
    source: Callable[[int, int], bytes]
    start: int
    size: int

    @classmethod
    def of_file(cls, descriptor: int) -> "Extent":
        return cls(partial(os.pread, descriptor), 0, os.fstat(descriptor).st_size)

    def read(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes, fewer at the end."""
        if not 0 <= offset < self.size:
            return b""
        return self.source(min(size, self.size - offset), self.start + offset)

    def chunks(self, size: int) -> Iterator[bytes]:
        """All of it, in order."""
        return filter(None, (self.read(offset, size) for offset in range(0, self.size, size)))


def find_all(data: bytes, needle: bytes) -> Iterator[int]:
    """Each offset of `needle`. libc's `memmem` is twice as fast as `bytes.find`: 6% of a check."""
    address = ctypes.c_void_p.from_buffer(ctypes.c_char_p(data)).value
    assert address
    start, end = address, address + len(data)
    while found := _memmem(start, end - start, needle, len(needle)):
        yield found - address
        start = found + 1
