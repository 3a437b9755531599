"""The cache folder, and writes that other runs never see half done."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

from recipe_lint.support.cache_usage import keep_within_limit, limit


def cache_home() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "recipe-lint")
    return Path(os.environ.get("RECIPE_LINT_CACHE") or usual).absolute()


def mark_used(path: Path) -> None:
    """Trimming takes what has been unused for longest."""
    with suppress(OSError):
        os.utime(path)


@cache
def _trim_at_exit(home: Path) -> None:
    atexit.register(keep_within_limit, home, limit())


def cache_folder(name: str) -> Path:
    """A writable folder of the cache, or a temporary one where the cache is not writable."""
    _trim_at_exit(cache_home())
    with suppress(OSError):
        folder = cache_home() / name
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK | os.X_OK):
            return folder
    return temporary_folder(name)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that lasts as long as the block, by its real path."""
    with tempfile.TemporaryDirectory(prefix="recipe-lint-") as folder:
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
    partial = path.with_name(f".{os.urandom(8).hex()}.part")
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
