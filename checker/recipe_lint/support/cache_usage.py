"""What the cache holds, and keeping that within its limit."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.groups import grouped

FOLDERS = {
    "facts": "what --deep read from dependencies",
    "file-lists": "the file lists of dependencies",
    "recipes": "the recipes of dependencies",
    "run-exports": "the run exports of host packages",
    "index": "the channels' indexes",
    "uv": "the metadata of wheels",
    "audit": "the results of audit",
    "downloads": "archives that were targets",
    "packages": "extracted dependencies, for --runtime",
}
_LARGE = ("packages", "downloads")
LIMIT_VARIABLE, _DEFAULT_LIMIT = "RECIPE_LINT_CACHE_LIMIT", "10G"
# What was used this recently may be in use by another run.
_HOUR = 3600


class Item(NamedTuple):
    """Files that are only of use together."""

    folder: str
    paths: list[Path]
    size: int
    used: float


def parse_size(text: str, where: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?) *(?:([kmgt])(i?))?b?", text.strip().lower())
    if not match:
        raise CheckError(f"{where} takes a size such as 500M or 2G, not '{text}'")
    power = " kmgt".index(match[2] or " ")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


def limit() -> int:
    return parse_size(os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT, LIMIT_VARIABLE)


def items(home: Path) -> Iterator[Item]:
    for name in FOLDERS:
        for paths in grouped((home / name).glob("*"), _item_name).values():
            if not _is_ours(name, paths):
                continue
            with suppress(OSError):  # Another run has just removed it.
                used = max(path.lstat().st_mtime for path in paths)
                yield Item(name, paths, sum(map(_size, paths)), used)


def _is_ours(folder: str, paths: list[Path]) -> bool:
    """The cache may have been pointed at a folder that has a `recipes` or `packages` of its own."""
    marks = {
        "uv": r"CACHEDIR\.TAG",
        "packages": r".+-.+-.+\.lock",
        "index": r"[0-9a-f]{8}\..+|shards-v\d+",
    }
    mark = marks.get(folder, r"[0-9a-f]{32,64}(-[0-9a-f]{12}|\.json)?")
    return any(re.fullmatch(rf"{mark}|\.[0-9a-f]{{16}}\.part", path.name) for path in paths)


def _item_name(path: Path) -> str:
    """uv's cache goes as a whole, an index with its notes, and a package with its lock."""
    whole = {"uv": "", "index": path.name.partition(".")[0]}
    return whole.get(path.parent.name, path.name.removesuffix(".lock"))


def _size(path: Path) -> int:
    if path.is_symlink() or not path.is_dir():
        return path.lstat().st_size
    files = (f"{top}/{name}" for top, _, names in os.walk(path) for name in names)
    return sum(os.lstat(file).st_size for file in files)


def trim(home: Path, most: int, spare_seconds: float = 0) -> int:
    """Remove the least recently used, and return the bytes that were freed.

    Payloads go first: all else is small, and slow to make again.
    """
    everything, freed = list(items(home)), 0
    excess = sum(item.size for item in everything) - most
    idle = [
        item for item in everything if item.used <= time.time() - spare_seconds or not spare_seconds
    ]
    # While large items are being spared, removing small ones would gain nothing.
    is_futile = sum(item.size for item in idle) < excess
    for item in sorted(idle, key=lambda item: (item.folder not in _LARGE, item.used)):
        if (freed >= excess and most) or (is_futile and item.folder not in _LARGE):
            break
        for path in item.paths:
            log.debug("removing %s from the cache", path)
            _remove(path)
        freed += item.size
    return freed


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        else:
            # No other run must find it half removed.
            shutil.rmtree(path.rename(path.with_name(f".{os.urandom(8).hex()}.part")))


def keep_within_limit(home: Path, most: int) -> None:
    """After a run that used the cache. Measuring it takes a while, so only once an hour."""
    with suppress(OSError):
        if abs(time.time() - home.stat().st_mtime) > _HOUR:
            os.utime(home)
            trim(home, most, spare_seconds=_HOUR)
