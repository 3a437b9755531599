"""The file lists of published builds, cached by each build's hash."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from recipe_lint.ecosystems.conda.channels.download import remote_info
from recipe_lint.ecosystems.conda.channels.index import Record
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings
from recipe_lint.ecosystems.conda.metadata import conda_package, installed_path
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.support.cache import cache_folder, replacing
from recipe_lint.support.errors import CheckError
from recipe_lint.support.progress import progress
from recipe_lint.support.text import local_path

_CONNECTIONS = 8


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
