"""Bounded access to an ELF file's header, segments and sections."""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from elftools.construct import ConstructError
from elftools.elf.enums import ENUM_P_TYPE_BASE
from elftools.elf.structs import ELFStructs

from recipe_lint.support import allowance as cost
from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.byte_search import find_all
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import decode

SHT_NOBITS = 8
_SEGMENT_TYPES = {code: name for name, code in ENUM_P_TYPE_BASE.items() if isinstance(code, int)}
_MACHINES = {
    "EM_X86_64": "x86_64",
    "EM_386": "i686",
    "EM_AARCH64": "aarch64",
    "EM_S390": "s390x",
    "EM_RISCV": "riscv64",
}


class MalformedError(Exception):
    """The file breaks the ELF format."""


class Segment(NamedTuple):
    type: str
    flags: int
    offset: int
    address: int
    size: int


class Section(NamedTuple):
    name: str
    type: int
    offset: int
    size: int
    link: int


@cache
def _structs(little_endian: bool, bits: int) -> Any:
    structs: Any = ELFStructs(little_endian=little_endian, elfclass=bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


class Image:
    """An ELF file, read piece by piece: no large file is mapped or held."""

    def __init__(self, content: Extent, allowance: Allowance | None = None) -> None:
        self.spend = (allowance or Allowance()).spend
        self.spend(cost.FILE)
        self._content = content
        self.size = content.size
        width, order = self.read(0, 16, "the ELF header")[4:6]
        if width not in (1, 2) or order not in (1, 2):
            raise MalformedError("the ELF header names no known word size or byte order")
        self.wide = width == 2
        self.order = "<" if order == 1 else ">"
        self._structs = _structs(order == 1, 32 * width)
        self.header = self._header()

    @property
    def machine(self) -> str:
        code = str(self.header.e_machine)
        name = _MACHINES.get(code, code.removeprefix("EM_").lower())
        if name == "ppc64" and self.order == "<":
            return "ppc64le"
        return name if self.wide or not name.endswith(("64", "390x")) else f"{name}-32bit"

    def read_tables(self) -> None:
        self.segments = list(self._segments())
        self.sections = self._sections()

    def require(self, offset: int, size: int, what: str) -> None:
        if offset < 0 or offset + size > self.size:
            raise MalformedError(
                f"it is truncated: {what} ends at byte {offset + size}, the file at {self.size}"
            )

    def read(self, offset: int, size: int, what: str = "a table") -> bytes:
        self.require(offset, size, what)
        if size > limits.ELF_TABLE_BYTES:
            raise MalformedError(f"{what} claims an implausible {size} bytes")
        return self.peek(offset, size)

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes, fewer at the end of the file."""
        self.spend(cost.READ + size // cost.BYTES_READ_PER_UNIT)
        return self._content.read(offset, size)

    def _header(self) -> Any:
        self.spend(cost.RECORD)
        layout = self._structs.Elf_Ehdr
        try:
            return layout.parse(self.read(0, layout.sizeof(), "an ELF header"))
        except ConstructError as error:
            raise MalformedError(f"an ELF header is unreadable: {error}") from None

    def table(self, layout: str, offset: int, count: int) -> Iterator[tuple[int, ...]]:
        """A table's rows in bulk, which is a hundred times faster than pyelftools' records."""
        row = struct.Struct(self.order + layout)
        content = self.read(offset, row.size * count)
        self.spend(cost.ROW * count)
        return row.iter_unpack(content)

    def occurrences(self, offset: int, size: int, *needles: bytes) -> Iterator[int]:
        """The offsets at which a needle stands within a range, in no particular order."""
        size = max(0, min(size, self.size - offset))
        self.spend(size // cost.BYTES_READ_PER_UNIT)
        for at in find_all(self._content.part(offset, size), needles):
            self.spend(cost.MATCH)
            yield offset + at

    def segment(self, kind: str) -> Segment | None:
        return next((segment for segment in self.segments if segment.type == kind), None)

    def section(self, name: str) -> Section | None:
        return next((s for s in self.sections if s.name == name and s.type != SHT_NOBITS), None)

    def interpreter(self) -> str | None:
        segment = self.segment("PT_INTERP")
        return decode(self.peek(segment.offset, 4096).partition(b"\0")[0]) if segment else None

    def offset_of(self, address: int) -> int | None:
        self.spend(8 * len(self.segments))
        for segment in self.segments:
            if segment.type == "PT_LOAD" and 0 <= address - segment.address < segment.size:
                return segment.offset + address - segment.address
        return None

    def _segments(self) -> Iterator[Segment]:
        header = self.header
        if header.e_phnum > 256:
            raise MalformedError(f"it claims an implausible {header.e_phnum} segments")
        layout = "IIQQ8xQ16x" if self.wide else "III4xI4xI4x"
        if header.e_phnum and header.e_phentsize != struct.calcsize(self.order + layout):
            raise MalformedError("its program headers have the wrong size")
        rows = self.table(layout, header.e_phoff, header.e_phnum) if header.e_phnum else ()
        for code, *fields in rows:
            flags, offset, address, size = fields if self.wide else (fields[3], *fields[:3])
            kind = _SEGMENT_TYPES.get(code, "")
            if kind == "PT_LOAD" and size:
                self.require(offset, size, "a loaded segment")
            self.spend(cost.RECORD)
            yield Segment(kind, flags, offset, address, size)

    def _sections(self) -> list[Section]:
        header = self.header
        if not header.e_shoff or not header.e_shnum:
            return []
        self.require(header.e_shoff, header.e_shnum * header.e_shentsize, "the section table")
        layout = "II16xQQI20x" if self.wide else "II8xIII12x"
        rows = list(self.table(layout, header.e_shoff, header.e_shnum))
        if header.e_shstrndx >= len(rows):
            return []
        self.spend(2 * cost.NAME * len(rows))
        names = self.peek(rows[header.e_shstrndx][2], min(rows[header.e_shstrndx][3], limits.MIB))
        return [
            Section(decode(names[name : name + 64].partition(b"\0")[0]), *rest)
            for name, *rest in rows
        ]
