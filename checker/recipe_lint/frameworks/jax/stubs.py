"""The CUDA libraries that XLA opens at run time, and the names that it asks for.

None of them is in DT_NEEDED. Each has a stub that leaves its source file's name in the
strings. The file name is put together from the stub's name and a suffix, which is a constant
in the function `DsoLoader::Get<Name>DsoHandle`.
"""

import re
import struct
from collections.abc import Iterator
from itertools import zip_longest

from recipe_lint.binaries.image import Image
from recipe_lint.binaries.scanning import ScannedFile, Symbol, find_strings
from recipe_lint.frameworks.jax.build_versions import built_with
from recipe_lint.model.binary import Scan, Stub

_MARK = re.compile(rb"(?:tsl|stream_executor)/cuda/(\w+)_stub\.cc")
_LOADER_PREFIX = "_ZN3tsl8internal9DsoLoader"
_GETTER = re.compile(_LOADER_PREFIX + r"\d+Get(\w+)DsoHandleEv")
_GETTER_NAMES = {"cudaruntime": "cudart", "cudadriver": "cuda"}
_RIP_RELATIVE_LEA = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](....)", re.S)
_SUBTRACTING_LEA = re.compile(rb"[\x48\x49\x4c\x4d]\x8d[\x40-\x7f]([\xf0-\xff])")
_VERSION = re.compile(rb"\d{1,2}(?:\.\d{1,2})?")
_LARGEST_GETTER = 2048


def scan_stubs(file: ScannedFile) -> Scan:
    image = file.image
    names = sorted(find_strings(image, b"_stub.cc", _MARK))[:64] if file.in_full else []
    is_readable = names and image.machine == "x86_64"
    getters = {
        _GETTER_NAMES.get(match[1].lower(), match[1].lower()): symbol
        for symbol in (file.defined_symbols(_LOADER_PREFIX) if is_readable else ())
        if (match := _GETTER.fullmatch(symbol.name))
    }
    stubs = (
        Stub(name, _suffix(image, getters[name.lower()]) if name.lower() in getters else None)
        for name in names
    )
    return Scan(stubs=tuple(stubs), built_with=built_with(image) if names else {})


def _suffix(image: Image, getter: Symbol) -> str | None:
    """The version string that `getter` refers to, "" for an empty one, or None."""
    constants = set(_constants(image, getter))
    if versions := {text for text in constants if _VERSION.fullmatch(text)}:
        return versions.pop().decode() if len(versions) == 1 else None
    return "" if b"" in constants else None


def _constants(image: Image, function: Symbol) -> Iterator[bytes]:
    """The start of each string that an x86-64 function takes the address of."""
    start = image.offset_of(function.address)
    code = b"" if start is None else image.peek(start, min(function.size, _LARGEST_GETTER))
    pointers = list(_RIP_RELATIVE_LEA.finditer(code))
    for pointer, following in zip_longest(pointers, pointers[1:]):
        address = function.address + pointer.end() + struct.unpack("<i", pointer[1])[0]
        target = image.offset_of(address)
        if target is None:
            continue
        # gcc points at a string's end and subtracts its length. Linkers merge a string into the
        # tail of any other, so only that length says where it starts.
        until = following.start() if following else len(code)
        back = _SUBTRACTING_LEA.search(code, pointer.end(), until)
        if back and image.peek(target, 1) == b"\0":
            target -= 256 - back[1][0]
        yield image.peek(target, 16).partition(b"\0")[0]
