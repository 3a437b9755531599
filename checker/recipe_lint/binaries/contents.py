"""Whether a file is a binary, a damaged library, or neither."""

import re

from recipe_lint.model.binary import ELF_MAGIC, Damage, ElfFacts, ElfRequest, is_library_name
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.extent import Extent

_HEAD_BYTES = 4096


def judge_content(
    path: str, content: Extent, request: ElfRequest, allowance: Allowance | None = None
) -> ElfFacts | Damage | None:
    head = content.read(0, _HEAD_BYTES)
    if head.startswith(ELF_MAGIC):
        from recipe_lint.binaries.reader import read_elf  # --quick never needs it.

        return read_elf(content, request, allowance)
    if not is_library_name(path):
        return None
    if not head:
        return Damage("it is empty")
    is_linker_script = b"\0" not in head and re.search(rb"(INPUT|GROUP) *\(|GNU ld script", head)
    return None if is_linker_script else Damage("it is not an ELF file")
