"""The cuDNN that jaxlib was built against, from the code of its `_versions` extension.

`cudnn_build_version` is a lambda that hands the constant CUDNN_VERSION to Python. It has no usable
symbol, but no other constant in that small file is both a first argument and in cuDNN's range.
"""

import re
import struct
from collections.abc import Iterator

from recipe_lint.binaries.image import Image
from recipe_lint.binaries.scanning import occurrences
from recipe_lint.support import allowance as cost
from recipe_lint.support import limits

_LARGEST_CODE = 8 * limits.MIB
# mov edi, N; then a call or a jump.
_X86_ARGUMENT = re.compile(rb"\xbf(..[\x00\x01]\x00)(?=[\xe8\xe9\xeb]|\xff[\x15\x25])", re.S)
# mov w0, LOW; perhaps movk w0, 1, lsl 16; then a call or a jump. GCC has x0 for w0.
_ARM_ARGUMENT = re.compile(
    rb"(..[\x80-\x9f][\x52\xd2])(\x20\x00\xa0[\x72\xf2])?(?=...[\x14-\x17\x94-\x97])", re.S
)


def built_with(image: Image) -> dict[str, str]:
    """Empty for any other file, and wherever the constant is in doubt."""
    code, strings = image.section(".text"), image.section(".rodata")
    if not code or not strings or code.size > _LARGEST_CODE:
        return {}
    if not any(occurrences(image, strings.offset, strings.size, b"cudnn_build_version")):
        return {}
    image.spend(cost.CHARACTER * code.size)
    constants = _first_arguments(image.peek(code.offset, code.size), image.machine)
    versions = set(filter(None, map(_as_cudnn_version, constants)))
    return {"cuDNN": versions.pop()} if len(versions) == 1 else {}


def _first_arguments(code: bytes, machine: str) -> Iterator[int]:
    if machine == "x86_64":
        yield from (struct.unpack("<I", match[1])[0] for match in _X86_ARGUMENT.finditer(code))
    elif machine == "aarch64":
        for match in _ARM_ARGUMENT.finditer(code):
            (word,) = struct.unpack("<I", match[1])
            if match.start() % 4 == 0 and word & 0x1F == 0:
                yield word >> 5 & 0xFFFF | (1 << 16 if match[2] else 0)


def _as_cudnn_version(number: int) -> str | None:
    """8.9.7 is 8907, and 9.10.2 is 91002. cuBLAS's numbers start at 110000."""
    if 8100 <= number < 9000 and number % 100 < 20:
        return f"8.{number // 100 % 10}.{number % 100}"
    if 90_000 <= number < 110_000 and number % 100 < 20:
        return f"{number // 10_000}.{number // 100 % 100}.{number % 100}"
    return None
