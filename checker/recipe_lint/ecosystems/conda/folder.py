"""An extracted conda package. Its links are recorded and never followed on disk."""

import os
from collections.abc import Iterator
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree, read_binary
from recipe_lint.binaries.members import stray_links
from recipe_lint.ecosystems.conda.archive import conda_source
from recipe_lint.ecosystems.conda.metadata import Info, installed_path
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.model.tree import Entry
from recipe_lint.support.budget import Budget, safe_path
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import decode, matches


def read_conda_folder(folder: Path, label: str, request: ReadRequest) -> Source:
    package = read_folder_info(folder).package()
    if request.quick:
        return conda_source(label, package, None, folder)
    tree, budget = MemoryTree(), Budget(0)
    for name, entry in _files(folder, ""):
        if name.startswith("info/"):
            continue
        budget.admit(name + entry.target, 0)
        path = installed_path(name)
        tree.add(path, entry)
        if entry.kind != "file":
            continue
        if binary := read_binary(str(folder / name), request.elf, budget.allowance):
            tree.binaries[path] = binary
        elif matches(path, request.texts) and budget.keeps_text(path, entry.size or 0):
            tree.texts[path] = decode((folder / name).read_bytes())
    return conda_source(label, package, tree, folder, tuple(stray_links(tree)))


def read_folder_info(folder: Path) -> Info:
    info = Info()
    if not (folder / "info").is_symlink():
        for name, entry in _files(folder, "info"):
            if entry.kind == "file" and info.wants(name, entry.size or 0):
                info.files[name] = (folder / name).read_bytes()
    return info


def _files(root: Path, folder: str) -> Iterator[tuple[str, Entry]]:
    disk = DiskTree(str(root.absolute()))
    for child in sorted(os.listdir(root / folder)):
        name = safe_path(f"{folder}/{child}".lstrip("/"))
        entry = disk.entry(f"/{name}")
        if entry is None or entry.kind in ("special", "unreadable"):
            raise CheckError(f"{name} is unreadable, or a device or another special file")
        yield from _files(root, name) if entry.kind == "folder" else [(name, entry)]
