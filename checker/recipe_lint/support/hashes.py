"""The hashes by which published files are verified and cached."""

import hashlib
import re
from pathlib import Path
from typing import Any

from recipe_lint.support.text import local_path

# A file on a server, with "url" and perhaps "sha256" or "md5".
Record = dict[str, Any]


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def expected_hash(record: Record) -> tuple[str, str] | None:
    known = ((name, str(record.get(name) or "").lower()) for name in ("sha256", "md5"))
    return next((pair for pair in known if re.fullmatch("[0-9a-f]{32,64}", pair[1])), None)


def digest_of(record: Record) -> str | None:
    """What its content is cached under. A local file may have changed since it was indexed."""
    if path := local_path(record["url"]):
        return file_digest(path)
    return expected[1] if (expected := expected_hash(record)) else None
