"""Searches through a binary's big tables, for the reader and for the scanners that others add."""

import re
import struct
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from recipe_lint.binaries.image import Image, Section
from recipe_lint.model.binary import Scan
from recipe_lint.support import allowance as cost
from recipe_lint.support.extent import find_all
from recipe_lint.support.text import decode

_LONGEST_STRING = 256
_ROWS_AT_ONCE = 4096
# Small enough to stay in the CPU's cache from one needle to the next.
_BLOCK_BYTES = 512 * 1024


class Symbol(NamedTuple):
    name: str
    address: int
    size: int


def loaded_ranges(image: Image) -> list[tuple[int, int]]:
    """(offset, size) of the loaded segments, each byte once."""
    ranges, covered = [], 0
    for offset, size in sorted((s.offset, s.size) for s in image.loaded_segments):
        start = max(offset, covered)
        covered = max(covered, offset + size)
        ranges.append((start, covered - start))
    return ranges


def occurrences(image: Image, offset: int, size: int, *needles: bytes) -> Iterator[int]:
    """The offsets at which a needle starts within a range, in no particular order."""
    end, overlap = min(offset + size, image.size), max(map(len, needles)) - 1
    for start in range(offset, end, _BLOCK_BYTES):
        block = image.peek(start, min(_BLOCK_BYTES + overlap, end - start))
        for needle in needles:
            for at in find_all(block, needle):
                image.spend(cost.MATCH)
                if at < _BLOCK_BYTES:
                    yield start + at


def find_strings(image: Image, needle: bytes, pattern: re.Pattern[bytes]) -> set[str]:
    """Group 1 of `pattern`, in each constant string that contains `needle`."""
    section = image.section(".rodata")
    ranges = [(section.offset, section.size)] if section else []
    hits = (
        hit
        for offset, size in (ranges if image.sections else loaded_ranges(image))
        for hit in occurrences(image, offset, size, needle)
    )
    found: set[str] = set()
    for hit in hits:
        start = max(0, hit - _LONGEST_STRING)
        before = image.peek(start, hit - start).rpartition(b"\0")[2]
        after = image.peek(hit, _LONGEST_STRING).partition(b"\0")[0]
        if match := pattern.search(before + after):
            found.add(decode(match[1]))
    return found


def whole_strings(image: Image, texts: Sequence[str]) -> frozenset[str]:
    """Those of `texts` that are among the constant strings, or end one."""
    if not texts or not (section := image.section(".rodata")):
        return frozenset()
    hits = occurrences(image, section.offset, section.size, *(f"{t}\0".encode() for t in texts))
    return frozenset(decode(image.peek(hit, _LONGEST_STRING).partition(b"\0")[0]) for hit in hits)


def find_symbols(image: Image, prefixes: Sequence[str]) -> list[Symbol]:
    """The defined symbols of `.symtab` whose names start with one of `prefixes`."""
    table = image.section(".symtab")
    if not prefixes or not table or table.link >= len(image.sections):
        return []
    names = image.sections[table.link]
    hits = occurrences(image, names.offset, names.size, *map(str.encode, prefixes))
    starts = {hit - names.offset for hit in hits}
    return list(_symbols_named_at(image, table, names, starts))


def _symbols_named_at(
    image: Image, table: Section, names: Section, starts: set[int]
) -> Iterator[Symbol]:
    if not starts:
        return
    row = struct.Struct(image.byte_order + ("4x2xHQQ" if image.is_64_bit else "4xII2xH"))
    # The column of names is read in this machine's byte order, so convert what is looked for.
    wanted = {
        array("I", struct.pack(image.byte_order + "I", start))[0]: start
        for start in starts
        if start < 1 << 32
    }
    end = min(table.offset + table.size, image.size)
    for offset in range(table.offset, end, row.size * _ROWS_AT_ONCE):
        block = image.peek(offset, min(row.size * _ROWS_AT_ONCE, end - offset))
        whole_rows = memoryview(block)[: len(block) - len(block) % row.size]
        column = whole_rows.cast("I")[:: row.size // 4]
        image.spend(8 * len(column))
        if wanted.keys().isdisjoint(column):
            continue
        for index, key in compress(enumerate(column), map(wanted.__contains__, column)):
            image.spend(cost.MATCH)
            fields = row.unpack_from(block, index * row.size)
            section, address, size = fields if image.is_64_bit else (fields[2], *fields[:2])
            if section:
                name = image.peek(names.offset + wanted[key], _LONGEST_STRING).partition(b"\0")[0]
                yield Symbol(decode(name), address, size)


class ScannedFile:
    """An ELF file whose standard tables have been read."""

    def __init__(self, image: Image, in_full: bool, other_prefixes: Sequence[str]) -> None:
        self.image = image
        # False for a dependency's file, where a scanner should skip whatever is slow to read.
        self.in_full = in_full
        self._pending = list(other_prefixes)
        self._symbols: dict[str, list[Symbol]] = {}

    def defined_symbols(self, prefix: str) -> list[Symbol]:
        """The symbols of `.symtab`, local ones too, whose names start with `prefix`."""
        if prefix not in self._symbols:
            # The table may be 100 MB, so one pass also finds the prefixes that will be asked later.
            prefixes, self._pending = list(dict.fromkeys([prefix, *self._pending])), []
            found = find_symbols(self.image, prefixes)
            self._symbols |= {p: [s for s in found if s.name.startswith(p)] for p in prefixes}
        return self._symbols[prefix]


Scanner = Callable[[ScannedFile], Scan]
