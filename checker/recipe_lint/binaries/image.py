"""Bounded access to an ELF file's header, segments and sections."""

import io
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.common.utils import struct_parse
from elftools.elf.enums import ENUM_P_TYPE_BASE, ENUM_SH_TYPE_BASE
from elftools.elf.structs import ELFStructs

from recipe_lint.support import allowance as cost
from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import decode

_SEGMENT_TYPES = {code: name for name, code in ENUM_P_TYPE_BASE.items()}
_NO_BITS = ENUM_SH_TYPE_BASE["SHT_NOBITS"]
_MACHINES = {
    "EM_X86_64": "x86_64",
    "EM_386": "i686",
    "EM_AARCH64": "aarch64",
    "EM_S390": "s390x",
    "EM_RISCV": "riscv64",
}


class Section(NamedTuple):
    name: str
    is_in_file: bool
    offset: int
    size: int
    link: int


class Segment(NamedTuple):
    type: str | None
    flags: int
    offset: int
    address: int
    # In the file.
    size: int


@cache
def _structs(little_endian: bool, bits: int) -> ELFStructs:
    """ELFFile would build these anew for each file, which takes a millisecond."""
    structs = ELFStructs(little_endian, bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


class Image:
    """An ELF file, read piece by piece: no large file is mapped or held. Damage is an ELFError.

    pyelftools' ELFFile would parse whole hash tables, and refuse faults that the loader ignores.
    """

    def __init__(self, content: Extent, allowance: Allowance | None = None) -> None:
        self.spend = (allowance or Allowance()).spend
        self.spend(cost.FILE)
        self.content, self.size = content, content.size
        width, order = self.read(0, 16, "the ELF header")[4:6]
        if width not in (1, 2) or order not in (1, 2):
            raise ELFError("the ELF header names no known word size or byte order")
        self.is_64_bit = width == 2
        self.byte_order = "<" if order == 1 else ">"
        self.structs = _structs(order == 1, 32 * width)
        self.header = self.parsed(self.structs.Elf_Ehdr, 0, "an ELF header")

    @property
    def machine(self) -> str:
        code = str(self.header.e_machine)
        name = _MACHINES.get(code, code.removeprefix("EM_").lower())
        if name == "ppc64" and self.byte_order == "<":
            return "ppc64le"
        return name if self.is_64_bit or not name.endswith(("64", "390x")) else f"{name}-32bit"

    def read_tables(self) -> None:
        self.segments = self._segments()
        self.loaded_segments = [each for each in self.segments if each.type == "PT_LOAD"]
        for segment in self.loaded_segments:
            if segment.size:
                self.require(segment.offset, segment.size, "a loaded segment")
        self.sections = self._sections()

    def require(self, offset: int, size: int, what: str = "a table") -> None:
        if offset < 0 or offset + size > self.size:
            raise ELFError(
                f"it is truncated: {what} ends at byte {offset + size}, the file at {self.size}"
            )

    def read(self, offset: int, size: int, what: str = "a table") -> bytes:
        self.require(offset, size, what)
        if size > limits.ELF_TABLE_BYTES:
            raise ELFError(f"{what} claims an implausible {size} bytes")
        return self.peek(offset, size)

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes, fewer at the end of the file."""
        self.spend(cost.READ + size // cost.BYTES_READ_PER_UNIT)
        return self.content.read(offset, size)

    def parsed(self, layout: Any, offset: int, what: str = "a table") -> Any:
        """One record, parsed by one of pyelftools' `structs`."""
        self.spend(cost.RECORD)
        return struct_parse(layout, io.BytesIO(self.read(offset, layout.sizeof(), what)))

    def table(self, layout: str, offset: int, count: int) -> Iterator[tuple[int, ...]]:
        """Rows, by a `struct` format. pyelftools' parser is too slow for whole tables."""
        layout = self.byte_order + layout
        content = self.read(offset, struct.calcsize(layout) * count)
        self.spend(cost.ROW * count)
        return struct.iter_unpack(layout, content)

    def records(self, layout: str, offset: int, count: int = 1) -> Iterator[tuple[int, ...]]:
        """The same for headers, dynamic entries and versions, which cost more to keep."""
        rows = self.table(layout, offset, count)
        self.spend(cost.RECORD * count)
        return rows

    def segment(self, kind: str) -> Segment | None:
        return next((segment for segment in self.segments if segment.type == kind), None)

    def section(self, name: str) -> Section | None:
        return next((s for s in self.sections if s.name == name and s.is_in_file), None)

    def interpreter(self) -> str | None:
        segment = self.segment("PT_INTERP")
        return decode(self.peek(segment.offset, 4096).partition(b"\0")[0]) if segment else None

    def offset_of(self, address: int) -> int | None:
        self.spend(8 * len(self.loaded_segments))
        for segment in self.loaded_segments:
            if 0 <= address - segment.address < segment.size:
                return segment.offset + address - segment.address
        return None

    def _segments(self) -> list[Segment]:
        header = self.header
        if header.e_phnum > 256:
            raise ELFError(f"it claims an implausible {header.e_phnum} segments")
        if header.e_phnum and header.e_phentsize != self.structs.Elf_Phdr.sizeof():
            raise ELFError("its program headers have the wrong size")
        start = header.e_phoff if header.e_phnum else 0
        rows = self.records(
            "IIQQ8xQ16x" if self.is_64_bit else "III4xI4xI4x", start, header.e_phnum
        )
        # The flags come second in a 64-bit file, and last in a 32-bit one.
        ordered = rows if self.is_64_bit else ((row[0], row[4], *row[1:4]) for row in rows)
        return [Segment(_SEGMENT_TYPES.get(kind), *rest) for kind, *rest in ordered]

    def _sections(self) -> list[Section]:
        header = self.header
        if not header.e_shoff or not header.e_shnum:
            return []
        self.require(header.e_shoff, header.e_shnum * header.e_shentsize, "the section table")
        # A wrong entry size is no damage, since the loader never reads it.
        # sh_name, sh_type, sh_offset, sh_size, sh_link
        layout = "II16xQQI20x" if self.is_64_bit else "II8xIII12x"
        rows = list(self.records(layout, header.e_shoff, header.e_shnum))
        if header.e_shstrndx >= header.e_shnum:
            return []
        start, length = rows[header.e_shstrndx][2:4]
        names = self.peek(start, min(length, limits.MIB))
        return [
            Section(
                decode(names[at : at + 64].partition(b"\0")[0]),
                kind != _NO_BITS,
                offset,
                size,
                link,
            )
            for at, kind, offset, size, link in rows
        ]
