"""The libraries that a binary says it opens, in `.note.dlopen`. The format is systemd's."""

import json
from collections.abc import Iterator
from contextlib import suppress

from recipe_lint.binaries.image import Image
from recipe_lint.model.binary import Declared
from recipe_lint.support import allowance as cost
from recipe_lint.support import limits

_OWNER, _TYPE = b"FDO\0", 0x407C0C0A


def declared_openings(image: Image) -> tuple[Declared, ...]:
    """The loader never reads these notes, so one that is malformed is no damage."""
    found: list[Declared] = []
    for text in _notes(image):
        with suppress(ValueError, RecursionError):
            entries = json.loads(text.rstrip(b"\0"))
            found += filter(None, map(_declared, entries if isinstance(entries, list) else ()))
    image.spend(cost.LIBRARY * sum(len(each.names) for each in found))
    return tuple(found)


def _notes(image: Image) -> Iterator[bytes]:
    if not (section := image.section(".note.dlopen")):
        return
    layout, offset = image.structs.Elf_Nhdr, section.offset
    end = min(offset + min(section.size, limits.ELF_NOTE_BYTES), image.size)
    while offset + layout.sizeof() <= end:
        header = image.parsed(layout, offset)
        owner = offset + layout.sizeof()
        text = owner + _padded(header.n_namesz)
        offset = text + _padded(header.n_descsz)
        if offset <= end and header.n_type == _TYPE and image.peek(owner, text - owner) == _OWNER:
            yield image.peek(text, header.n_descsz)


def _padded(size: int) -> int:
    return -(-size // 4) * 4


def _declared(entry: object) -> Declared | None:
    match entry:
        case {"soname": [_, *_] as names, **rest} if all(map(_is_soname, names)):
            return Declared(tuple(names), str(rest.get("priority", "recommended")))
    return None


def _is_soname(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and 0 < len(name) < 256 and "/" not in name
