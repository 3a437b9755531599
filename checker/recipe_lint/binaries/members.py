"""Tells binaries from other files, and fills a tree from an archive with only their facts."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from recipe_lint.binaries.python_loads import LOADING_WORDS
from recipe_lint.model.binary import ELF_MAGIC, Damage, ElfFacts, ElfRequest, is_library_name
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.source import VIRTUAL_PREFIX, ReadRequest
from recipe_lint.model.tree import Entry
from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance, Budget
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import decode, matches

_HEAD_BYTES = 4096
_LOADING_WORDS = tuple(word.encode() for word in LOADING_WORDS)


def judge_content(
    path: str, content: Extent, request: ElfRequest, allowance: Allowance | None = None
) -> ElfFacts | Damage | None:
    head = content.read(0, _HEAD_BYTES)
    if head.startswith(ELF_MAGIC):
        from recipe_lint.binaries.reader import read_elf  # --quick never needs it.

        facts = read_elf(content, request, allowance)
        refusal = isinstance(facts, ElfFacts) and is_library_name(path) and facts.not_a_library
        return Damage(refusal) if refusal else facts
    if not is_library_name(path):
        return None
    if not head:
        return Damage("it is empty")
    is_linker_script = b"\0" not in head and re.search(rb"(INPUT|GROUP) *\(|GNU ld script", head)
    return None if is_linker_script else Damage("it is not an ELF file")


def is_module(path: str) -> bool:
    """Of these, an archive's tree keeps those that start an import or may load a library."""
    return path.endswith(".py") and "-packages/" in path


def wanted_text(path: str, content: Extent, request: ReadRequest, budget: Budget) -> str | None:
    is_wanted = matches(path, request.texts)
    if is_module(path) and not is_wanted:
        start = content.read(0, limits.TEXT_BYTES)
        is_wanted = path.endswith("/__init__.py") or any(word in start for word in _LOADING_WORDS)
    is_kept = is_wanted and budget.keeps_text(path, content.size)
    return decode(content.read(0, content.size)) if is_kept else None


class Member(NamedTuple):
    path: str
    entry: Entry
    # Only a regular file has content. It can be read until the next member is asked for.
    content: Extent | None = None
    # The earlier member that this one is a hard link to.
    hard_link_to: str | None = None


def fill_tree(
    tree: MemoryTree, members: Iterable[Member], request: ReadRequest, budget: Budget
) -> list[str]:
    """Read each member's facts into `tree`, and return what was odd about them."""
    anomalies, allowance = [], budget.allowance
    spent_on: dict[str, int] = {}
    for path, entry, content, hard_link_to in members:
        binary, text, before = None, None, allowance.left
        if content is not None:
            binary = judge_content(path, content, request.elf, allowance)
            text = None if binary else wanted_text(path, content, request, budget)
        elif hard_link_to:
            if hard_link_to not in tree.entries:
                raise CheckError(f"{_shown(path)} is a hard link to no earlier file")
            entry, text = tree.entries[hard_link_to], tree.texts.get(hard_link_to)
            binary = tree.binaries.get(hard_link_to)
            # A hard link is not read again, but the later steps work on it as on the original.
            allowance.spend(spent_on.get(hard_link_to, 0))
        if path in tree.entries:
            anomalies.append(f"{_shown(path)} is in the archive more than once")
            tree.binaries.pop(path, None)
            tree.texts.pop(path, None)
        tree.add(path, entry)
        if binary:
            tree.binaries[path], spent_on[path] = binary, before - allowance.left
        if text is not None:
            tree.texts[path] = text
    for path in tree.false_folders():
        raise CheckError(f"it is unsafe: it has files under {_shown(path)}, which is no folder")
    return anomalies + stray_links(tree)


def stray_links(tree: MemoryTree) -> list[str]:
    """Links that lead out of the prefix. One to a dependency's file is usual, and is fine."""
    links = ((path, entry.target) for path, entry in tree.entries.items() if entry.kind == "link")
    return [
        f"{_shown(path)} is a link that leads out of the prefix, to {target}"
        for path, target in links
        if posixpath.normpath(posixpath.join(posixpath.dirname(_shown(path)), target)).split("/")[0]
        in ("", "..")
    ]


def _shown(path: str) -> str:
    return path.removeprefix(f"{VIRTUAL_PREFIX}/")
