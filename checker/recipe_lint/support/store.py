"""JSON values in the cache. An entry that is not exactly as it was written counts as absent."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from recipe_lint.support.background import map_in_threads
from recipe_lint.support.cache import cache_folder, mark_used, replacing
from recipe_lint.support.compression import zstd
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.hashes import Record, digest_of

_CHECKSUM_BYTES = 32


class Store(NamedTuple):
    """One folder of the cache. Each method takes None for a key that could be anything's."""

    folder: str
    # Entries of another version are never seen, so two versions can share a cache.
    version: str

    def load(self, key: str | None) -> Any:
        if key is None:
            return None
        path = self._path(key)
        with suppress(OSError):
            content = path.read_bytes()
            packed = content[_CHECKSUM_BYTES:]
            if content[:_CHECKSUM_BYTES] == _checksum(path, packed):
                mark_used(path)
                return json.loads(zstd.decompress(packed))
            log.debug("%s is damaged, and is made again", path)
        return None

    def save(self, key: str | None, value: object) -> None:
        """A full disk only costs time."""
        if key is not None:
            path, packed = self._path(key), zstd.compress(json.dumps(value).encode())
            with suppress(OSError), replacing(path) as file:
                file.write(_checksum(path, packed) + packed)

    def of_each(self, records: Sequence[Record], fetch: Callable[[Record], Any]) -> list[Any]:
        """Something from the metadata of each published file. Those not stored are fetched."""
        keys = list(map(digest_of, records))
        values = list(map(self.load, keys))

        def fill(index: int) -> None:
            try:
                values[index] = fetch(records[index])
            except CheckError as error:
                name = records[index]["fn"]
                raise CheckError(f"cannot read the metadata of {name}: {error}") from None
            self.save(keys[index], values[index])

        if missing := [index for index, value in enumerate(values) if value is None]:
            map_in_threads("reading the dependencies' metadata", fill, missing)
        return values

    def _path(self, key: str) -> Path:
        version = hashlib.sha256(self.version.encode()).hexdigest()[:12]
        return cache_folder(self.folder) / f"{key}-{version}"


def _checksum(path: Path, packed: bytes) -> bytes:
    """Over the name too, so that one entry cannot stand in for another."""
    return hashlib.sha256(path.name.encode() + packed).digest()
