"""`.conda` and `.tar.bz2` archives, in one pass over the payload."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package
from recipe_lint.model.source import VIRTUAL_PREFIX, ReadRequest, Source
from recipe_lint.model.tree import Entry
from recipe_lint.readers.conda_metadata import Info, installed_path
from recipe_lint.readers.members import (
    Budget,
    Member,
    file_member,
    fill_tree,
    read_exactly,
    safe_path,
)
from recipe_lint.readers.tar_stream import DECODING_ERRORS, Compression, TarStream, tar_stream
from recipe_lint.readers.zip_files import open_zip, open_zip_member
from recipe_lint.support.background import prefetched
from recipe_lint.support.errors import CheckError, describe
from recipe_lint.support.progress import progress

BZ2_MAGIC = b"BZh"


@contextmanager
def reading_archive() -> Iterator[None]:
    """Turn the many ways in which a decoder gives up into one error."""
    try:
        yield
    except (
        *DECODING_ERRORS,
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
        UnicodeDecodeError,
    ) as error:
        raise CheckError(f"the archive is truncated or damaged: {describe(error)}") from None


def read_conda_archive(
    path: Path, label: str, request: ReadRequest, patched: Mapping[str, Any] | None = None
) -> Source:
    if request.quick:
        return conda_source(label, read_info_of(path).package(patched), None, path)
    tree, info = MemoryTree(), Info()
    with path.open("rb") as file, reading_archive():
        is_bz2 = file.read(3) == BZ2_MAGIC
        file.seek(0)
        size = path.stat().st_size
        budget = Budget(size)
        payload = file if is_bz2 else _component(open_zip(file), "pkg")
        with (
            progress(f"reading {label}", size) as advance,
            tar_stream(payload, "bz2" if is_bz2 else "zstd", budget.most_bytes, advance) as stream,
            prefetched(_members(stream, info, request, budget), depth=256) as members,
        ):
            if not is_bz2:
                info = read_info_of(path)
            anomalies = fill_tree(tree, members, request)
    return conda_source(label, info.package(patched), tree, path, tuple(anomalies))


def read_info_of(path: Path) -> Info:
    with path.open("rb") as file:
        is_bz2 = file.read(3) == BZ2_MAGIC
        file.seek(0)
        return read_info(file, "bz2" if is_bz2 else "zstd", path.stat().st_size)


def read_info(file: IO[bytes], compression: Compression, packed_bytes: int = 0) -> Info:
    """Read `info/` alone. Only a `.conda` file has to be seekable."""
    info, budget = Info(), Budget(packed_bytes)
    with reading_archive():
        if compression == "zstd":
            file = _component(open_zip(file), "info")
        with tar_stream(file, compression, budget.most_bytes) as stream:
            for member in stream.members():
                name = safe_path(member.name)
                budget.admit(name, member.size)
                if member.isfile() and info.wants(name, member.size):
                    info.files[name] = read_exactly(stream.take, member.size)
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
    files = tree or MemoryTree.of(
        {
            path: Entry("listed", None if listed.is_link else listed.size)
            for path, listed in package.files.items()
        }
    )
    package = replace(package, payload=frozenset(tree.entries)) if tree else package
    return Source(
        label=label,
        kind="conda-archive",
        tree=files,
        packages=(package,),
        prefix=VIRTUAL_PREFIX,
        site_folders=tuple(files.glob(VIRTUAL_PREFIX, "lib/python*/site-packages")),
        archives=(archive,) if archive else (),
        quick=tree is None,
        anomalies=anomalies,
    )


def _component(archive: zipfile.ZipFile, kind: str) -> IO[bytes]:
    # The members are named after the original file, which may since have been renamed.
    members = [
        member
        for member in archive.infolist()
        if member.filename.startswith(f"{kind}-") and member.filename.endswith(".tar.zst")
    ]
    if len(members) != 1:
        raise CheckError(f"a .conda file has one {kind}-*.tar.zst, and this has {len(members)}")
    return open_zip_member(archive, members[0])


def _members(
    stream: TarStream, info: Info, request: ReadRequest, budget: Budget
) -> Iterator[Member]:
    for member in stream.members():
        name = safe_path(member.name)
        budget.admit(name + member.linkname, member.size)
        if member.isdir() or not name:
            continue
        if not (member.isfile() or member.issym() or member.islnk()):
            raise CheckError(f"it is unsafe: {name} is a device or another special file")
        if not name.startswith("info/"):
            yield _payload_member(installed_path(name), member, stream, request, budget)
        elif member.isfile() and info.wants(name, member.size):
            info.files[name] = read_exactly(stream.take, member.size)


def _payload_member(
    path: str, member: tarfile.TarInfo, stream: TarStream, request: ReadRequest, budget: Budget
) -> Member:
    if member.issym():
        return Member(path, Entry("link", target=member.linkname))
    entry = Entry("file", member.size, executable=bool(member.mode & 0o111))
    if member.islnk():
        return Member(path, entry, same_as=installed_path(safe_path(member.linkname)))
    return file_member(path, entry, stream.take, request, budget)
