"""The cache folder, temporary folders, and writes that other runs never see half done."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

from recipe_lint.support.cache_usage import is_marked, keep_within_limit, limit, mark, partial_name
from recipe_lint.support.errors import log

_MEMORY = "/dev/shm"


def cache_home() -> Path:
    """Always a folder of our own, since the place that the user names may be shared."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "recipe-lint")
    return Path(os.environ.get("RECIPE_LINT_CACHE") or usual).absolute() / "recipe-lint-cache"


def mark_used(path: Path) -> None:
    """Trimming takes what has been unused for longest."""
    with suppress(OSError):
        os.utime(path)


def cache_folder(name: str) -> Path:
    """A writable folder of the cache, or a temporary one where the cache cannot be used."""
    home = cache_home()
    _trim_at_exit(home)
    with suppress(OSError):
        if is_marked(home) or _create(home):
            (folder := home / name).mkdir(exist_ok=True)
            if os.access(folder, os.W_OK | os.X_OK):
                return folder
    return temporary_folder(name)


@cache
def _trim_at_exit(home: Path) -> None:
    atexit.register(keep_within_limit, home, limit())


def _create(home: Path) -> bool:
    """The folder appears with its mark in it. A rename cannot replace a folder that has files."""
    # In a Nix build HOME is /homeless-shelter, and Nix refuses to build once that folder exists.
    is_chosen = os.environ.get("RECIPE_LINT_CACHE") or os.environ.get("XDG_CACHE_HOME")
    if not is_chosen and not os.path.exists(os.path.expanduser("~")):
        return False
    (new := partial_name(home)).mkdir(parents=True)
    try:
        mark(new)
        with suppress(OSError):  # Another run was quicker, or the folder is someone else's.
            new.rename(home)
    finally:
        shutil.rmtree(new, ignore_errors=True)
    if not is_marked(home):
        _warn_of_foreign(home)
    return is_marked(home)


@cache
def _warn_of_foreign(home: Path) -> None:
    log.warning("%s is not marked as recipe-lint's cache, so this run keeps no cache", home)


@contextmanager
def scratch_folder(for_secrets: bool = False) -> Iterator[Path]:
    """A private folder that lasts as long as the block, by its real path.

    One for files that may hold a secret is in memory, on a system that has such a place.
    """
    parent = _MEMORY if for_secrets and os.access(_MEMORY, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="recipe-lint-", dir=parent) as folder:
        yield Path(folder).resolve()


@cache
def temporary_folder(name: str) -> Path:
    """A folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix=f"recipe-lint-{name}-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that takes the place of `path` only if the block succeeds."""
    partial = partial_name(path)
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        # A failed write names no file, and the user has to know which disk is full.
        if error.errno and not error.filename:
            error.filename = str(path.parent)
        raise
    finally:
        partial.unlink(missing_ok=True)
