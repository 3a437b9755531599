"""Writes the two ELF files that a run needs, so that it needs no compiler.

One is a stub of a library. The other is a program that links some libraries and exits.
"""

import platform
import struct
from collections.abc import Sequence
from typing import NamedTuple

from elftools.elf.enums import ENUM_D_TAG, ENUM_E_MACHINE, ENUM_P_TYPE_BASE


class Cpu(NamedTuple):
    e_machine: str
    # The path of glibc's loader.
    loader: str
    # Machine code that exits with the probe's FINISHED.
    exits: bytes
    # Machine code that returns zero, and the bit at which that number starts.
    returns: bytes
    shift: int


CPUS = {
    "x86_64": Cpu(
        "EM_X86_64",
        "/lib64/ld-linux-x86-64.so.2",
        bytes.fromhex("b8e7000000 bf61000000 0f05"),  # mov eax, 231; mov edi, 97; syscall
        bytes.fromhex("b800000000 c3"),  # mov eax, 0; ret
        8,
    ),
    "aarch64": Cpu(
        "EM_AARCH64",
        "/lib/ld-linux-aarch64.so.1",
        bytes.fromhex("200c80d2 c80b80d2 010000d4"),  # mov x0, 97; mov x8, 94; svc 0
        bytes.fromhex("00008052 c0035fd6"),  # mov w0, 0; ret
        5,
    ),
}
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SEGMENTS = 4
_CODE_AT = _HEADER.size + _SEGMENTS * _SEGMENT.size
_LARGEST_PAGE = 1 << 16
_GLOBAL_FUNCTION = 0x12
_READ_EXECUTE, _READ_WRITE = 5, 6


def this_cpu() -> Cpu | None:
    return CPUS.get(platform.machine())


def stub_library(cpu: Cpu, soname: str, functions: Sequence[str], status: int) -> bytes:
    """Each function returns `status`."""
    code = int.from_bytes(cpu.returns, "little") | status << cpu.shift
    return _elf(cpu, code.to_bytes(len(cpu.returns), "little"), [("DT_SONAME", soname)], functions)


def linking_program(cpu: Cpu, libraries: Sequence[str], rpath: Sequence[str]) -> bytes:
    """To be given to the loader, which runs the libraries' constructors before it."""
    texts = [("DT_NEEDED", name) for name in (*libraries, "libc.so.6")]
    return _elf(cpu, cpu.exits, texts + [("DT_RPATH", ":".join(rpath))] * bool(rpath), ())


def _elf(
    cpu: Cpu, code: bytes, texts: Sequence[tuple[str, str]], functions: Sequence[str]
) -> bytes:
    """`texts` are entries of the dynamic section. Every function is the same code."""
    strings, body = bytearray(b"\0"), bytearray(code)

    def string(text: str) -> int:
        start = len(strings)
        strings.extend(text.encode(errors="surrogateescape") + b"\0")
        return start

    def place(table: bytes | bytearray) -> int:
        body.extend(bytes(-len(body) % 8))
        body.extend(table)
        return _CODE_AT + len(body) - len(table)

    rows = (_SYMBOL.pack(string(f), _GLOBAL_FUNCTION, 0, 1, _CODE_AT, len(code)) for f in functions)
    count = len(functions)
    entries = [(tag, string(text)) for tag, text in texts]
    entries += [
        ("DT_SYMTAB", place(bytes(_SYMBOL.size) + b"".join(rows))),
        ("DT_SYMENT", _SYMBOL.size),
        # One bucket, whose chain leads from the last symbol to the first.
        ("DT_HASH", place(struct.pack(f"<{count + 4}I", 1, count + 1, count, 0, *range(count)))),
        ("DT_STRTAB", place(strings)),
        ("DT_STRSZ", len(strings)),
        ("DT_NULL", 0),
    ]
    dynamic = b"".join(struct.pack("<qQ", ENUM_D_TAG[tag], value) for tag, value in entries)
    start, size = place(dynamic), len(dynamic)
    # The loader writes into the dynamic section, so that is mapped apart from the code.
    address = start + _LARGEST_PAGE
    segments = [
        ("PT_LOAD", _READ_EXECUTE, 0, 0, 0, start, start, _LARGEST_PAGE),
        ("PT_LOAD", _READ_WRITE, start, address, address, size, size, _LARGEST_PAGE),
        ("PT_DYNAMIC", _READ_WRITE, start, address, address, size, size, 8),
        ("PT_GNU_STACK", _READ_WRITE, 0, 0, 0, 0, 0, 16),
    ]
    # 64 bits, little-endian, a shared object; the entry; no sections.
    header = _HEADER.pack(
        *(b"\x7fELF\x02\x01\x01", 3, ENUM_E_MACHINE[cpu.e_machine], 1),
        *(_CODE_AT, _HEADER.size, 0, 0, _HEADER.size, _SEGMENT.size, _SEGMENTS, 0, 0, 0),
    )
    table = (_SEGMENT.pack(ENUM_P_TYPE_BASE[kind], *rest) for kind, *rest in segments)
    return header + b"".join(table) + body
