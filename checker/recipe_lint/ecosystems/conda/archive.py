"""One conda package: a `.conda` or `.tar.bz2` archive, read in one pass, or an extracted one."""

import os
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from recipe_lint.binaries.disk_tree import DiskTree, read_binary
from recipe_lint.binaries.members import Member, fill_tree, is_module, stray_links, wanted_text
from recipe_lint.binaries.place import Place
from recipe_lint.ecosystems.conda.metadata import Info, installed_path
from recipe_lint.ecosystems.conda.payload import (
    component,
    compression_of,
    has_head_start,
    open_payload,
)
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.source import VIRTUAL_PREFIX, ReadRequest, Source
from recipe_lint.model.tree import Entry, is_under
from recipe_lint.support import allowance as cost
from recipe_lint.support.allowance import Budget, safe_path
from recipe_lint.support.compression import (
    BZ2_MAGIC,
    Compression,
    decompress,
    open_zip,
    packed_chunks,
    reading_archive,
)
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.progress import progress
from recipe_lint.support.tar_stream import BufferedStream, Stream, tar_members
from recipe_lint.support.text import matches


def read_conda_archive(
    path: Path, label: str, request: ReadRequest, patched: Mapping[str, Any] | None = None
) -> Source:
    if request.quick:
        return conda_source(label, read_info_of(path).package(patched), None, path)
    size = path.stat().st_size
    tree, budget, is_unpacking = MemoryTree(), Budget(size), has_head_start(path)
    with (
        reading_archive(),
        open_payload(path) as payload,
        progress(f"reading {label}", size) as advance,
    ):
        payload.advance = advance
        info = Info() if compression_of(path) == "bz2" else read_info_of(path)
        if is_unpacking and info.is_complete:
            _ = info.recipe  # The rules will ask for it, and we would only wait for the payload.
        anomalies = fill_tree(tree, _members(payload, info, budget), request, budget)
    budget.allowance.spend(cost.CHARACTER * sum(map(len, info.files.values())))
    return conda_source(label, info.package(patched), tree, path, tuple(anomalies))


def read_info_of(path: Path) -> Info:
    with path.open("rb") as file:
        return read_info(file, compression_of(path), path.stat().st_size)


def read_info(file: IO[bytes], compression: Compression, packed_bytes: int = 0) -> Info:
    """Read `info/` alone. Only a `.conda` file has to be seekable."""
    info, budget = Info(), Budget(packed_bytes)
    with reading_archive():
        if compression == "zstd":
            file = component(open_zip(file), "info")
        stream = BufferedStream(decompress(packed_chunks(file), compression))
        for member, content in tar_members(stream, budget.most_bytes):
            name = safe_path(member.name)
            budget.admit(name, member.size)
            if member.isfile():
                info.offer(name, content)
            # A .tar.bz2 has info/ first, if conda's tools made it.
            if compression == "bz2" and not name.startswith("info") and info.is_complete:
                break
    return info


def conda_source(
    label: str,
    package: Package,
    tree: MemoryTree | None,
    archive: Path | None,
    anomalies: tuple[str, ...] = (),
) -> Source:
    """Without a tree, the package's file list stands in for its payload."""
    sizes = {path: None if file.is_link else file.size for path, file in package.files.items()}
    files = tree or MemoryTree.of({path: Entry("listed", size) for path, size in sizes.items()})
    if tree:
        package = replace(package, payload=frozenset(tree.entries))
        _relocate(tree, package)
    return Source(
        label=label,
        ecosystem="conda",
        installed=False,
        tree=files,
        packages=(package,),
        prefix=VIRTUAL_PREFIX,
        site_folders=tuple(files.glob(VIRTUAL_PREFIX, "lib/python*/site-packages")),
        archives=(archive,) if archive else (),
        quick=tree is None,
        anomalies=anomalies,
    )


def _relocate(tree: MemoryTree, package: Package) -> None:
    """As an installer does: the prefix takes the place of a registered placeholder."""
    for path, facts in tree.binaries.items():
        placeholder = package.files.get(path, ListedFile()).placeholder
        if placeholder and isinstance(facts, ElfFacts):
            rpath = _relocated(facts.rpath, placeholder)
            runpath = facts.runpath and _relocated(facts.runpath, placeholder)
            needed = _relocated(facts.needed, placeholder)
            tree.binaries[path] = replace(facts, rpath=rpath, runpath=runpath, needed=needed)


def _relocated(entries: tuple[str, ...], placeholder: str) -> tuple[str, ...]:
    return tuple(
        VIRTUAL_PREFIX + entry.removeprefix(placeholder) if is_under(entry, placeholder) else entry
        for entry in entries
    )


def _members(stream: Stream, info: Info, budget: Budget) -> Iterator[Member]:
    for member, content in tar_members(stream, budget.most_bytes):
        name = safe_path(member.name)
        budget.admit(name + member.linkname, member.size)
        if member.isdir() or not name:
            continue
        if not (member.isfile() or member.issym() or member.islnk()):
            raise CheckError(f"it is unsafe: {name} is a device or another special file")
        if not name.startswith("info/"):
            yield _payload_member(installed_path(name), member, content)
        elif member.isfile():
            info.offer(name, content)


def _payload_member(path: str, member: tarfile.TarInfo, content: Extent) -> Member:
    if member.issym():
        return Member(path, Entry("link", target=member.linkname))
    entry = Entry("file", member.size, executable=bool(member.mode & 0o111))
    if member.islnk():
        return Member(path, entry, hard_link_to=installed_path(safe_path(member.linkname)))
    return Member(path, entry, content)


def is_conda_archive(place: Place) -> bool:
    parts = (name for name in place.zip_names if name.startswith(("info-", "pkg-")))
    return place.head.startswith(BZ2_MAGIC) or any(name.endswith(".tar.zst") for name in parts)


def read_conda_folder(
    folder: Path, label: str, request: ReadRequest, packed_bytes: int = 0
) -> Source:
    """Its links are recorded, and never followed on disk."""
    package = read_folder_info(folder).package()
    if request.quick:
        return conda_source(label, package, None, folder)
    tree, budget = MemoryTree(), Budget(packed_bytes)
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
        elif is_module(path) or matches(path, request.texts):
            with (folder / name).open("rb") as file:
                text = wanted_text(path, Extent.of_file(file.fileno()), request, budget)
            if text is not None:
                tree.texts[path] = text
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
