"""The .kpack files to which a binary's GPU code was moved.

ROCm's packaging leaves a MessagePack map in their place, with paths relative to the binary.
"""

import io
from collections.abc import Iterator

from recipe_lint.binaries.image import Image
from recipe_lint.model.binary import ANY_ARCH
from recipe_lint.support import allowance as cost
from recipe_lint.support.text import decode

_SECTION = ".rocm_kpack_ref"
_KEY = b"kpack_search_paths"
_MOST_BYTES, _MOST_PATHS = 4096, 8
# MessagePack's type bytes: those that hold a length themselves, and by the others its bytes.
_ARRAY = range(0x90, 0xA0), {0xDC: 2, 0xDD: 4}
_STRING = range(0xA0, 0xC0), {0xD9: 1, 0xDA: 2, 0xDB: 4}


def pack_paths(image: Image) -> tuple[str, ...] | None:
    """None if the binary has kept its code, and empty if the section is damaged."""
    if not (section := image.section(_SECTION)):
        return None
    image.spend(cost.FILE)
    content = image.peek(section.offset, min(section.size, _MOST_BYTES))
    paths = _strings(io.BytesIO(content.partition(_KEY)[2]))
    return tuple(path.replace("@GFXARCH@", ANY_ARCH, 1) for path in paths)


def _strings(stream: io.BytesIO) -> Iterator[str]:
    for _ in range(min(_length(stream, *_ARRAY), _MOST_PATHS)):
        length = _length(stream, *_STRING)
        if not length or len(text := stream.read(length)) < length:
            return
        yield decode(text)


def _length(stream: io.BytesIO, short: range, long: dict[int, int]) -> int:
    kind = int.from_bytes(stream.read(1))
    return kind - short.start if kind in short else int.from_bytes(stream.read(long.get(kind, 0)))
