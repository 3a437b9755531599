"""Whether a package that was extracted into a cache is still as it was packed."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from recipe_lint.support.allowance import safe_path
from recipe_lint.support.errors import CheckError
from recipe_lint.support.hashes import file_digest


def is_intact(folder: Path, by_hash: bool) -> bool:
    """By its own file list. A crash can zero a file and keep its size, which only a hash shows."""
    try:
        rows = json.loads((folder / "info/paths.json").read_bytes())["paths"]
        files = {folder / safe_path(row["_path"]): row for row in rows}
        if not all(_is_as_listed(path, row) for path, row in files.items()):
            return False
        hashed = [path for path in files if by_hash and files[path]["path_type"] == "hardlink"]
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(file_digest, hashed)) == [files[p]["sha256"] for p in hashed]
    except (CheckError, OSError, LookupError, TypeError, ValueError, RecursionError):
        return False


def _is_as_listed(path: Path, row: dict[str, Any]) -> bool:
    if row["path_type"] == "hardlink":
        return path.is_file() and bool(path.stat().st_size == row["size_in_bytes"])
    return path.is_symlink() or row["path_type"] == "directory"
