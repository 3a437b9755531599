"""GPU code that a binary keeps in files of its own, one for each architecture."""

import posixpath
from collections.abc import Iterator
from functools import lru_cache

from recipe_lint.model.binary import ANY_ARCH, ElfFacts, GpuArch
from recipe_lint.model.tree import FileTree

_MOST_NAMES = 1000


def code_files(tree: FileTree, path: str, facts: ElfFacts) -> dict[str, GpuArch | None]:
    """Those that exist, each with the architecture that its name tells, if it does."""
    patterns = (posixpath.join(posixpath.dirname(path), each) for each in facts.code_files)
    return {
        found.path: arch
        for pattern in patterns
        for name, arch in _candidates(tree, pattern)
        if (found := tree.find(name)) and found.entry.kind == "file"
        if found.entry.size or not found.entry.contents_known
    }


@lru_cache
def _names(tree: FileTree, folder: str) -> list[str]:
    """Many binaries share one folder."""
    return tree.names(folder)[:_MOST_NAMES]


def _candidates(tree: FileTree, pattern: str) -> Iterator[tuple[str, GpuArch | None]]:
    before, placeholder, after = pattern.partition(ANY_ARCH)
    if not placeholder:
        yield pattern, None
        return
    (folder, start), end = posixpath.split(before), after.partition("/")[0]
    for name in _names(tree, folder):
        text = name.removeprefix(start).removesuffix(end)
        if name == start + text + end:
            archs = (kind.parse(text) for kind in GpuArch.__subclasses__())
            yield from ((before + text + after, arch) for arch in archs if arch)
