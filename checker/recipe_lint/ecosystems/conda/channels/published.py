"""What a published build holds: all of it as a source, or only its file list."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from recipe_lint.binaries.place import Place
from recipe_lint.ecosystems.conda.archive import conda_source, is_conda_archive, read_conda_archive
from recipe_lint.ecosystems.conda.channels import index
from recipe_lint.ecosystems.conda.channels.download import download, remote_info
from recipe_lint.ecosystems.conda.channels.index import ChannelSpec, Record
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings, load_settings
from recipe_lint.ecosystems.conda.metadata import Info, conda_package, installed_path, subdir_of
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


def published_builds(package: Package, channels: Sequence[str]) -> list[tuple[Package, Record]]:
    """Those of its name and platform, oldest first."""
    settings, subdirs = load_settings(), [subdir_of(package.platform)]
    records = index.ask(settings, settings.expand(channels), subdirs, [package.name])
    return [(conda_package(record, {}, record["fn"]), record) for record in records]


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
    lists = _from_each("file list", lambda info: list(info.listed_files()), records, settings)
    return [
        conda_package(record, {installed_path(name): ListedFile() for name in names}, record["fn"])
        for record, names in zip(records, lists, strict=True)
    ]


def run_exports(records: Sequence[Record], settings: ChannelSettings) -> list[dict[str, list[str]]]:
    return list(_from_each("run export", Info.run_exports, records, settings))


def _from_each(
    what: str, read: Callable[[Info], Any], records: Sequence[Record], settings: ChannelSettings
) -> Iterator[Any]:
    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        with progress(f"reading {what}s", len(records)) as advance:
            for answer in pool.map(lambda record: _cached(what, read, record, settings), records):
                advance(1)
                yield answer
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _cached(
    what: str, read: Callable[[Info], Any], record: Record, settings: ChannelSettings
) -> Any:
    digest = record.get("sha256") or record.get("md5")
    cacheable = digest and not local_path(record["url"])
    folder = cache_folder(f"{what.replace(' ', '-')}s")
    path = folder / f"{hashlib.sha256(str(digest).encode()).hexdigest()}.json"
    with suppress(OSError, ValueError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if cacheable and checksum == _checksum(content):
            return json.loads(content)
    try:
        answer = read(remote_info(record, settings))
    except CheckError as error:
        raise CheckError(f"cannot read the {what} of {record['fn']}: {error}") from None
    if cacheable:
        content = json.dumps(answer).encode()
        with suppress(OSError), replacing(path) as file:
            file.write(_checksum(content) + b"\n" + content)
    return answer


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
