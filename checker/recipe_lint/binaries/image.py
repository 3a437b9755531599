"""Bounded access to an ELF file's header, segments and sections."""

import io
import struct
from collections.abc import Iterator
from functools import cache
from typing import IO, Any, NamedTuple, cast

from elftools.common.exceptions import ELFError
from elftools.common.utils import struct_parse
from elftools.elf.structs import ELFStructs

from recipe_lint.support import allowance as cost
from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import decode

_LARGEST_RECORD = 64
_MACHINES = {
    "EM_X86_64": "x86_64",
    "EM_386": "i686",
    "EM_AARCH64": "aarch64",
    "EM_S390": "s390x",
    "EM_RISCV": "riscv64",
}


class Section(NamedTuple):
    name: str
    type: str | int
    offset: int
    size: int
    link: int


class _RecordStream:
    """The file as pyelftools reads it. It seeks to each record, so seeking charges the work.

    Seeking also fetches the bytes: pyelftools would take an error in `read` for a damaged file.
    """

    def __init__(self, image: "Image") -> None:
        self._spend, self._content = image.spend, image.content

    def seek(self, offset: int) -> None:
        self._spend(cost.RECORD)
        self.read = io.BytesIO(self._content.read(offset, _LARGEST_RECORD)).read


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
        self.require(0, self.structs.Elf_Ehdr.sizeof(), "an ELF header")
        self._stream = cast(IO[bytes], _RecordStream(self))
        self.header: Any = struct_parse(self.structs.Elf_Ehdr, self._stream, 0)

    @property
    def machine(self) -> str:
        code = str(self.header.e_machine)
        name = _MACHINES.get(code, code.removeprefix("EM_").lower())
        if name == "ppc64" and self.byte_order == "<":
            return "ppc64le"
        return name if self.is_64_bit or not name.endswith(("64", "390x")) else f"{name}-32bit"

    def read_tables(self) -> None:
        self.segments = self._segments()
        self.loaded_segments = [each for each in self.segments if each.p_type == "PT_LOAD"]
        for segment in self.loaded_segments:
            if segment.p_filesz:
                self.require(segment.p_offset, segment.p_filesz, "a loaded segment")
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

    def records(self, layout: Any, offset: int, count: int = 1) -> Iterator[Any]:
        """Consecutive records, parsed by one of pyelftools' `structs`."""
        size = layout.sizeof()
        self.require(offset, size * count)
        return (struct_parse(layout, self._stream, offset + n * size) for n in range(count))

    def table(self, layout: str, offset: int, count: int) -> Iterator[tuple[int, ...]]:
        """The rows of a large table, by a `struct` format. This is far faster than `records`."""
        row = struct.Struct(self.byte_order + layout)
        content = self.read(offset, row.size * count)
        self.spend(cost.ROW * count)
        return row.iter_unpack(content)

    def segment(self, kind: str) -> Any:
        """pyelftools' header of the first segment of this kind, or None."""
        return next((segment for segment in self.segments if segment.p_type == kind), None)

    def section(self, name: str) -> Section | None:
        return next((s for s in self.sections if s.name == name and s.type != "SHT_NOBITS"), None)

    def interpreter(self) -> str | None:
        segment = self.segment("PT_INTERP")
        return decode(self.peek(segment.p_offset, 4096).partition(b"\0")[0]) if segment else None

    def offset_of(self, address: int) -> int | None:
        self.spend(8 * len(self.loaded_segments))
        for segment in self.loaded_segments:
            if 0 <= address - segment.p_vaddr < segment.p_filesz:
                return int(segment.p_offset + address - segment.p_vaddr)
        return None

    def _segments(self) -> list[Any]:
        header = self.header
        if header.e_phnum > 256:
            raise ELFError(f"it claims an implausible {header.e_phnum} segments")
        if header.e_phnum and header.e_phentsize != self.structs.Elf_Phdr.sizeof():
            raise ELFError("its program headers have the wrong size")
        start = header.e_phoff if header.e_phnum else 0
        return list(self.records(self.structs.Elf_Phdr, start, header.e_phnum))

    def _sections(self) -> list[Section]:
        header = self.header
        if not header.e_shoff or not header.e_shnum:
            return []
        self.require(header.e_shoff, header.e_shnum * header.e_shentsize, "the section table")
        # A wrong entry size is no damage, since the loader never reads it.
        rows = list(self.records(self.structs.Elf_Shdr, header.e_shoff, header.e_shnum))
        if header.e_shstrndx >= header.e_shnum:
            return []
        table = rows[header.e_shstrndx]
        text = self.peek(table.sh_offset, min(table.sh_size, limits.MIB))
        names = (decode(text[row.sh_name : row.sh_name + 64].partition(b"\0")[0]) for row in rows)
        return [
            Section(name, row.sh_type, row.sh_offset, row.sh_size, row.sh_link)
            for name, row in zip(names, rows, strict=True)
        ]
