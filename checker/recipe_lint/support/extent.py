"""A run of bytes that can be read at any offset, wherever it is kept."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple


class Extent(NamedTuple):
    # Like `os.pread`, it takes a size and an offset. It returns fewer bytes only at the end.
    source: Callable[[int, int], bytes]
    start: int
    size: int

    @classmethod
    def of_file(cls, descriptor: int) -> "Extent":
        return cls(partial(os.pread, descriptor), 0, os.fstat(descriptor).st_size)

    def part(self, offset: int, size: int) -> "Extent":
        return Extent(self.source, self.start + offset, size)

    def read(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes, fewer at the end."""
        if not 0 <= offset < self.size:
            return b""
        return self.source(min(size, self.size - offset), self.start + offset)
