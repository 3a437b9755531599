"""Downloads, cached under their hash, and parts of a file read by range requests."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import urlsplit

import requests
import urllib3
from conda_package_streaming.lazy_wheel import HTTPRangeRequestUnsupported, LazyZipOverHTTP

from recipe_lint.support import limits
from recipe_lint.support.cache import (
    cache_folder,
    mark_used,
    replacing,
    scratch_folder,
    temporary_folder,
)
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.hashes import Record, expected_hash, file_digest
from recipe_lint.support.http import Session
from recipe_lint.support.http_settings import HttpSettings
from recipe_lint.support.progress import progress
from recipe_lint.support.text import local_path

T = TypeVar("T")

_ATTEMPTS = 3


class _CutShortError(Exception):
    pass


@contextmanager
def _fetching(url: str) -> Iterator[None]:
    try:
        yield
    except requests.HTTPError as error:
        response = error.response
        answer = "an error" if response is None else f"{response.status_code} {response.reason}"
        raise CheckError(f"cannot download {url}: the server answered {answer}") from None
    except requests.exceptions.InvalidURL:
        # Its message quotes parts of the URL, which may be parts of a password.
        raise CheckError(f"{url} is not a valid URL; write a password's / as %2F") from None
    except (requests.exceptions.ChunkedEncodingError, urllib3.exceptions.ProtocolError):
        raise _CutShortError from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        cause = re.search(r"(?:\[(?:Errno|SSL)[^\]]*\] |(?=Read timed out))([^'\"]+)", str(error))
        raise CheckError(f"cannot download {url}: {cause[1] if cause else error}") from None


def download(record: Record, settings: HttpSettings, folder: Path | None = None) -> Path:
    """The file at the record's "url". Only one with a known hash is ever taken from the cache."""
    url, expected = record["url"], expected_hash(record)
    # Only an index can tell that a URL has the content which is cached under a hash.
    key = f"{url} {expected}".encode(errors="replace")
    is_indexed = expected and not record.get("unindexed")
    name = expected[1] if expected and is_indexed else hashlib.sha256(key).hexdigest()
    if path := local_path(url):
        _verify(url, expected, file_digest(path, expected[0]) if expected else "")
        return path
    # Without a hash it could never be used again, and another run could swap it under this one.
    path = (folder or (cache_folder if expected else temporary_folder)("downloads")) / name
    if path.is_dir():
        path = temporary_folder("downloads") / name
    with suppress(OSError):
        if expected and path.is_file() and file_digest(path, expected[0]) == expected[1]:
            mark_used(path)
            return path
    for _ in range(_ATTEMPTS):
        log.debug("downloading %s to %s", url, path)
        with suppress(_CutShortError), _fetching(url), replacing(path) as file:
            digest = _copy(url, file, settings, expected[0] if expected else "sha256")
            _verify(url, expected, digest)
            return path
    raise CheckError(f"cannot download {url}: the connection was cut short {_ATTEMPTS} times")


def _verify(url: str, expected: tuple[str, str] | None, digest: str) -> None:
    if expected and digest != expected[1]:
        algorithm, wanted = expected
        raise CheckError(f"{url} has the {algorithm} hash {digest}, but should have {wanted}")


def content_length(response: requests.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if re.fullmatch("[0-9]{1,18}", length) else None


def _copy(url: str, file: IO[bytes], settings: HttpSettings, algorithm: str) -> str:
    digest = hashlib.new(algorithm)
    with Session(settings) as session, session.get(url, stream=True) as response:
        response.raise_for_status()
        name = os.path.basename(urlsplit(url).path)
        with progress(f"downloading {name}", content_length(response)) as advance:
            for chunk in response.iter_content(limits.MIB):
                file.write(chunk)
                digest.update(chunk)
                advance(len(chunk))
                if file.tell() > (most := limits.PAYLOAD_BYTES):
                    raise CheckError(f"{url} is larger than the limit of {most} bytes")
    return digest.hexdigest()


def read_in_part(
    record: Record,
    settings: HttpSettings,
    by_ranges: Callable[[Session], T],
    from_file: Callable[[Path], T],
) -> T:
    """Something small in a large file, without the rest wherever the server allows that."""
    url = record["url"]
    if path := local_path(url):
        return from_file(path)
    for _ in range(_ATTEMPTS):
        with suppress(_CutShortError), _fetching(url), Session(settings) as session:
            try:
                return by_ranges(session)
            except HTTPRangeRequestUnsupported:
                with scratch_folder() as scratch:
                    return from_file(download(record, settings, scratch))
    raise CheckError(f"cannot download {url}: the connection was cut short {_ATTEMPTS} times")


def remote_zip(url: str, session: Session, kind: type[LazyZipOverHTTP] = LazyZipOverHTTP) -> Any:
    """For `read_in_part`: a zip file whose bytes are fetched as they are read."""
    try:
        return kind(url, session, fall_back_to_full_download=True)
    except requests.RequestException:
        raise
    except (KeyError, ValueError, AssertionError, OverflowError):
        # The server's answer to a range request makes no sense.
        raise HTTPRangeRequestUnsupported from None


@contextmanager
def borrowed(record: Record, settings: HttpSettings, scratch: Path) -> Iterator[Path]:
    """The verified file, for as long as the block runs. The cache does not keep it."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        yield download(record, settings, Path(folder))
