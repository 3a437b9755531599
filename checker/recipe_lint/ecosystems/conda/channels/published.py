"""What a published build holds: all of it as a source, or only its file list."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from recipe_lint.binaries.place import Place
from recipe_lint.ecosystems.conda.archive import conda_source, is_conda_archive, read_conda_archive
from recipe_lint.ecosystems.conda.channels import index
from recipe_lint.ecosystems.conda.channels.download import download, remote_info
from recipe_lint.ecosystems.conda.channels.index import ChannelSpec, Record
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings, load_settings
from recipe_lint.ecosystems.conda.metadata import conda_package, installed_path
from recipe_lint.ecosystems.interface import recognise
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.support.cache import cache_folder, replacing
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.progress import progress
from recipe_lint.support.text import local_path

_CONNECTIONS = 8


def builds_matching(text: str) -> list[Record]:
    return index.find_builds(ChannelSpec.parse(text), load_settings())


def read_spec(text: str, request: ReadRequest) -> Source:
    """The newest build that matches."""
    if not (builds := builds_matching(text)):
        raise CheckError("the channel has no build that matches")
    return read_published(builds[-1], request)


def read_url(url: str, request: ReadRequest) -> Source:
    return read_published(index.record_of_url(url, load_settings()), request)


def read_published(record: Record, request: ReadRequest, folder: Path | None = None) -> Source:
    """A channel's build, with its patched dependencies. `folder` is used instead of the cache."""
    label = record["fn"]
    log.debug("chose %s", record["url"])
    patched = {key: record.get(key, []) for key in ("depends", "constrains") if "depends" in record}
    # A hash that the user gave covers the whole file, so a part of it will not do.
    if request.quick and label.endswith((".conda", ".tar.bz2")) and not record.get("demanded"):
        package = remote_info(record, load_settings()).package(patched)
        return conda_source(label, package, None, None)
    path = download(record, load_settings(), folder)
    place = Place(label, str(path))
    # A URL may also name another ecosystem's archive.
    if not is_conda_archive(place) and (other := recognise(place)):
        return other.read(request)
    return read_conda_archive(path, label, request, patched)


def listed_packages(records: Sequence[Record], settings: ChannelSettings) -> list[Package]:
    packages = []
    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        with progress("reading file lists", len(records)) as advance:
            lists = pool.map(lambda record: _file_list(record, settings), records)
            for record, names in zip(records, lists, strict=True):
                files = {installed_path(name): ListedFile() for name in names}
                packages.append(conda_package(record, files, record["fn"]))
                advance(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return packages


def _file_list(record: Record, settings: ChannelSettings) -> list[str]:
    digest = record.get("sha256") or record.get("md5")
    cacheable = digest and not local_path(record["url"])
    path = cache_folder("file-lists") / f"{hashlib.sha256(str(digest).encode()).hexdigest()}.json"
    with suppress(OSError, ValueError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if cacheable and checksum == _checksum(content):
            return list(json.loads(content))
    try:
        names = list(remote_info(record, settings).listed_files())
    except CheckError as error:
        raise CheckError(f"cannot read the file list of {record['fn']}: {error}") from None
    if cacheable:
        content = json.dumps(names).encode()
        with suppress(OSError), replacing(path) as file:
            file.write(_checksum(content) + b"\n" + content)
    return names


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
