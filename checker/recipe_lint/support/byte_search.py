"""Searching many megabytes with libc's `memmem`, which is faster than Python's own search and
lets other threads run."""

import ctypes
from collections.abc import Iterator, Sequence

from recipe_lint.support import limits
from recipe_lint.support.background import prefetched
from recipe_lint.support.extent import Extent

# A block stays in the CPU's cache from one needle to the next.
_BLOCK = limits.MIB // 2
_WORTH_A_THREAD = 16 * limits.MIB

_memmem = ctypes.CDLL(None).memmem
_memmem.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t
_memmem.restype = ctypes.c_void_p


def find_all(content: Extent, needles: Sequence[bytes]) -> Iterator[int]:
    """Every offset at which a needle starts, in no particular order."""
    starts = range(0, content.size, _BLOCK)
    if content.size < _WORTH_A_THREAD:
        yield from _in_blocks(content, starts, needles)
        return
    content.read(content.size - 1, 1)  # Only one thread may wait for a spool.
    with prefetched(_in_blocks(content, starts[1::2], needles), depth=4096) as other_half:
        yield from _in_blocks(content, starts[::2], needles)
        yield from other_half


def _in_blocks(content: Extent, starts: range, needles: Sequence[bytes]) -> Iterator[int]:
    overlap = max(map(len, needles)) - 1
    for start in starts:
        block = content.read(start, _BLOCK + overlap)
        for needle in needles:
            yield from (start + at for at in _positions(block, needle) if at < _BLOCK)


def _positions(data: bytes, needle: bytes) -> Iterator[int]:
    first = ctypes.c_void_p.from_buffer(ctypes.c_char_p(data)).value
    assert first
    start, end = first, first + len(data)
    while start < end and (found := _memmem(start, end - start, needle, len(needle))):
        yield found - first
        start = found + 1
