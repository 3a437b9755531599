"""Wheels, laid out together as pip would install them."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package
from recipe_lint.model.source import VIRTUAL_PREFIX, VIRTUAL_SITE, ReadRequest, Source
from recipe_lint.model.tree import Entry
from recipe_lint.readers.conda_archive import reading_archive
from recipe_lint.readers.members import Budget, Member, file_member, fill_tree, safe_path
from recipe_lint.readers.python_metadata import METADATA_FILES, read_distribution
from recipe_lint.readers.zip_files import open_zip, open_zip_member
from recipe_lint.support import limits
from recipe_lint.support.background import prefetched
from recipe_lint.support.errors import CheckError
from recipe_lint.support.progress import Advance, progress
from recipe_lint.support.text import matches

_DATA_FOLDER = re.compile(r"[^/]+\.data/(\w+)/(.*)", re.S)
_SCHEME = {"scripts": f"{VIRTUAL_PREFIX}/bin", "data": VIRTUAL_PREFIX, "headers": VIRTUAL_PREFIX}


def read_wheels(paths: Sequence[Path], label: str, request: ReadRequest) -> Source:
    request = request._replace(texts=(*request.texts, *METADATA_FILES))
    tree = MemoryTree()
    packages: list[Package] = []
    anomalies: list[str] = []
    for path in paths:
        # Wheels may share files, such as a namespace's __init__.py, so each is read by itself.
        own = MemoryTree()
        try:
            anomalies += _read_wheel(path, own, request)
            packages.append(_package(own))
        except CheckError as error:
            raise CheckError(f"{path.name}: {error}" if len(paths) > 1 else str(error)) from None
        tree = tree.merged(own)
    return Source(
        label=label,
        kind="wheels",
        tree=tree,
        packages=tuple(packages),
        prefix=VIRTUAL_PREFIX,
        site_folders=(VIRTUAL_SITE,),
        archives=tuple(paths),
        quick=request.quick,
        anomalies=tuple(anomalies),
    )


def _read_wheel(path: Path, tree: MemoryTree, request: ReadRequest) -> list[str]:
    size = path.stat().st_size
    with (
        reading_archive(),
        path.open("rb") as file,
        progress(f"reading {path.name}", size) as advance,
        prefetched(_members(open_zip(file), request, Budget(size), advance), depth=256) as members,
    ):
        return fill_tree(tree, members, request)


def _package(tree: MemoryTree) -> Package:
    folders = list(tree.glob(VIRTUAL_SITE, "*.dist-info"))
    if len(folders) != 1:
        raise CheckError(f"a wheel has one .dist-info folder, and this has {len(folders)}")
    package = read_distribution(tree, folders[0])
    listed = {
        _installed_path(path.removeprefix(f"{VIRTUAL_SITE}/")): file
        for path, file in package.files.items()
    }
    return replace(package, files=listed, payload=frozenset(tree.entries))


def _installed_path(name: str) -> str:
    if match := _DATA_FOLDER.fullmatch(name):
        return f"{_SCHEME.get(match[1], VIRTUAL_SITE)}/{match[2]}"
    return f"{VIRTUAL_SITE}/{name}"


def _members(
    archive: zipfile.ZipFile, request: ReadRequest, budget: Budget, advance: Advance
) -> Iterator[Member]:
    files = [member for member in archive.infolist() if not member.filename.endswith("/")]
    for member in files:
        budget.admit(member.filename, member.file_size)
    for member in files:
        if not (name := safe_path(member.filename)):
            continue
        path = _installed_path(name)
        if request.quick and not matches(path, request.texts):
            yield Member(path, Entry("listed", member.file_size))
            continue
        entry = Entry("file", member.file_size, executable=bool(member.external_attr >> 16 & 0o111))
        with open_zip_member(archive, member) as file:
            taken = file_member(path, entry, file.read, request, budget)
            # Its checksum is only compared at its end, and pip would refuse a wrong one.
            while file.read(limits.MIB):
                pass
        yield taken
        advance(member.compress_size)
