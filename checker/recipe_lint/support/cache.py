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


def cache_folder(name: str) -> Path:
    """A writable folder of the cache, or a temporary one where the cache is not writable."""
    with suppress(OSError, RuntimeError):
        home = os.environ.get("RECIPE_LINT_CACHE") or Path(
            os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "recipe-lint"
        )
        folder = Path(home, name).absolute()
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
