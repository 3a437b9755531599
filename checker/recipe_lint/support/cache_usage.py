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
    "nix-references": "the hashes that store paths mention",
    "audit": "the results of audit",
    "simulator": "the compiled simulator",
    "downloads": "archives that were targets",
    "packages": "extracted dependencies, for --runtime",
}
_LARGE = ("packages", "downloads")
LIMIT_VARIABLE, _DEFAULT_LIMIT = "RECIPE_LINT_CACHE_LIMIT", "10G"
# What was used this recently may be in use by another run.
_HOUR = 3600
# Backup tools know the first line. The second tells our cache from another program's.
_MARK = b"Signature: 8a477f597d28d172789f06886806bc55\n# This is the cache of recipe-lint.\n"
_MARK_FILE = "CACHEDIR.TAG"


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


def mark(folder: Path) -> None:
    (folder / _MARK_FILE).write_bytes(_MARK)


def is_marked(folder: Path) -> bool:
    """Nothing is written to, or removed from, a folder that we did not make."""
    with suppress(OSError):
        return (folder / _MARK_FILE).read_bytes() == _MARK
    return False


def partial_name(path: Path) -> Path:
    """A name beside `path`, for a file or folder that no other run may see half done."""
    return path.with_name(f".{os.urandom(8).hex()}.part")


def items(home: Path) -> Iterator[Item]:
    folders = (home / name for name in FOLDERS if is_marked(home))
    for folder in (each for each in folders if not each.is_symlink()):
        # rattler's lock on the whole folder may be held by another run.
        entries = (path for path in folder.glob("*") if path.name != ".cache.lock")
        for paths in grouped(entries, _item_name).values():
            with suppress(OSError):  # Another run has just removed it.
                used = max(path.lstat().st_mtime for path in paths)
                yield Item(folder.name, paths, sum(map(_size, paths)), used)


def _item_name(path: Path) -> str:
    """An index goes together with its notes, and a package with its lock."""
    is_index = path.parent.name == "index"
    return path.name.partition(".")[0] if is_index else path.name.removesuffix(".lock")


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
            shutil.rmtree(path.rename(partial_name(path)))


def keep_within_limit(home: Path, most: int) -> None:
    """After a run that used the cache. Measuring it takes a while, so only once an hour."""
    with suppress(OSError):
        if is_marked(home) and abs(time.time() - home.stat().st_mtime) > _HOUR:
            os.utime(home)
            trim(home, most, spare_seconds=_HOUR)
