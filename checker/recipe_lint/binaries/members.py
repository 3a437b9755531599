"""Archive members on their way into a tree: only their facts are kept."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from recipe_lint.binaries.contents import judge_content
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.source import VIRTUAL_PREFIX, ReadRequest
from recipe_lint.model.tree import Entry
from recipe_lint.support.budget import Budget
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import decode, matches


class Member(NamedTuple):
    path: str
    entry: Entry
    # Of a regular file. It can be read until the next member is asked for.
    content: Extent | None = None
    # The earlier member that this one is a hard link to.
    same_as: str | None = None


def fill_tree(
    tree: MemoryTree, members: Iterable[Member], request: ReadRequest, budget: Budget
) -> list[str]:
    """Read each member's facts into `tree`, and return what was odd about them."""
    anomalies, allowance = [], budget.allowance
    spent_on: dict[str, int] = {}
    for path, entry, content, same_as in members:
        binary, text, before = None, None, allowance.left
        if content is not None:
            binary = judge_content(path, content, request.elf, allowance)
            if (
                not binary
                and matches(path, request.texts)
                and budget.keeps_text(path, content.size)
            ):
                text = decode(content.read(0, content.size))
        elif same_as:
            if same_as not in tree.entries:
                raise CheckError(f"{_shown(path)} is a hard link to no earlier file")
            entry, text = tree.entries[same_as], tree.texts.get(same_as)
            binary = tree.binaries.get(same_as)
            # The copy is free, but what is done with it later is not.
            allowance.spend(spent_on.get(same_as, 0))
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
    """Links to a dependency's files are usual; links to the user's machine are not."""
    links = ((path, entry.target) for path, entry in tree.entries.items() if entry.kind == "link")
    return [
        f"{_shown(path)} is a link that leads out of the prefix, to {target}"
        for path, target in links
        if posixpath.normpath(posixpath.join(posixpath.dirname(_shown(path)), target)).split("/")[0]
        in ("", "..")
    ]


def _shown(path: str) -> str:
    return path.removeprefix(f"{VIRTUAL_PREFIX}/")
