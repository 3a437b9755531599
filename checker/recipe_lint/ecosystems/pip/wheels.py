"""Wheels, laid out together as pip would install them."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

from recipe_lint.binaries.members import Member, fill_tree
from recipe_lint.ecosystems.pip.metadata import METADATA_FILES, read_distribution
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package
from recipe_lint.model.source import (
    VIRTUAL_PREFIX,
    VIRTUAL_SITE,
    ReadRequest,
    Source,
    relative_path,
)
from recipe_lint.model.tree import Entry
from recipe_lint.support import limits
from recipe_lint.support.allowance import Budget, safe_path
from recipe_lint.support.compression import open_zip, open_zip_member, reading_archive
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.progress import progress
from recipe_lint.support.spool import Pieces, Spool
from recipe_lint.support.text import decode, matches

_DATA_FOLDER = re.compile(r"[^/]+\.data/(\w+)/(.*)", re.S)
_SCHEME = {"scripts": f"{VIRTUAL_PREFIX}/bin", "data": VIRTUAL_PREFIX, "headers": VIRTUAL_PREFIX}

# The path at which a file would be installed, and its zip header.
_File = tuple[str, zipfile.ZipInfo]


class _WheelSource(Source):
    def show(self, path: str) -> str:
        """As the wheel itself names it."""
        return super().show(relative_path(path, VIRTUAL_SITE))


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
            packages.append(package_of(own))
        except CheckError as error:
            raise CheckError(f"{path.name}: {error}" if len(paths) > 1 else str(error)) from None
        tree = tree.merged(own)
    return _WheelSource(
        label=label,
        ecosystem="pip",
        installed=False,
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
    budget = Budget(size)
    with reading_archive(), path.open("rb") as file:
        archive = open_zip(file)
        files = list(_files(archive, budget))
        wanted = [each for each in files if not request.quick or matches(each[0], request.texts)]
        unread = [each for each in files if request.quick and not matches(each[0], request.texts)]
        listed = [Member(place, Entry("listed", member.file_size)) for place, member in unread]
        with (
            progress(f"reading {path.name}", size) as advance,
            closing(Spool(_contents(archive, wanted), own_process=True)) as spool,
        ):
            spool.advance = advance
            return fill_tree(tree, chain(listed, _members(wanted, spool)), request, budget)


def outline(file: IO[bytes]) -> dict[str, str | None]:
    """The path of each of a wheel's files, with the text of those that are its metadata."""
    files: dict[str, str | None] = {}
    with reading_archive():
        archive = open_zip(file)
        budget = Budget(sum(member.compress_size for member in archive.infolist()))
        for path, member in _files(archive, budget):
            files[path] = None
            if matches(path, METADATA_FILES) and budget.keeps_text(path, member.file_size):
                with open_zip_member(archive, member) as content:
                    files[path] = decode(content.read())
    return files


def package_of(tree: MemoryTree) -> Package:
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


def _files(archive: zipfile.ZipFile, budget: Budget) -> Iterator[_File]:
    for member in archive.infolist():
        if not member.filename.endswith("/"):
            budget.admit(member.filename, member.file_size)
            if name := safe_path(member.filename):
                yield _installed_path(name), member


def _contents(archive: zipfile.ZipFile, files: list[_File]) -> Pieces:
    """One file after the other. Each is read to its end, where its checksum is compared."""
    with reading_archive():
        for _, member in files:
            size = 0
            with open_zip_member(archive, member) as file:
                while piece := file.read(limits.MIB):
                    size += len(piece)
                    yield piece, len(piece) * member.compress_size // member.file_size
            if size != member.file_size:
                raise zipfile.BadZipFile(f"{member.filename} is shorter than its header says")


def _members(files: list[_File], spool: Spool) -> Iterator[Member]:
    offset = 0
    for path, member in files:
        entry = Entry("file", member.file_size, executable=bool(member.external_attr >> 16 & 0o111))
        yield Member(path, entry, Extent(spool.read, offset, member.file_size))
        offset += member.file_size
        spool.release(offset)
    spool.read(1, offset)  # Raises whatever was wrong with the files' last bytes.
