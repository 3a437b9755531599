"""Downloads, cached under their hash, and metadata read by range requests."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from conda_package_streaming.lazy_wheel import HTTPRangeRequestUnsupported, LazyConda

from recipe_lint.ecosystems.conda.archive import read_info, read_info_of
from recipe_lint.ecosystems.conda.channels.index import Record
from recipe_lint.ecosystems.conda.channels.session import Session
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings
from recipe_lint.ecosystems.conda.metadata import Info
from recipe_lint.support import limits
from recipe_lint.support.cache import cache_folder, replacing, scratch_folder, temporary_folder
from recipe_lint.support.compression import open_zip, reading_archive
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.progress import progress
from recipe_lint.support.text import local_path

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


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def _expected(record: Record) -> tuple[str, str] | None:
    known = ((name, str(record.get(name) or "").lower()) for name in ("sha256", "md5"))
    return next((pair for pair in known if re.fullmatch("[0-9a-f]{32,64}", pair[1])), None)


def download(record: Record, settings: ChannelSettings, folder: Path | None = None) -> Path:
    """The file at the record's "url". Only one with a known hash is ever taken from the cache."""
    url, expected = record["url"], _expected(record)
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


def _length(response: requests.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if re.fullmatch("[0-9]{1,18}", length) else None


def _copy(url: str, file: IO[bytes], settings: ChannelSettings, algorithm: str) -> str:
    digest = hashlib.new(algorithm)
    with Session(settings) as session, session.get(url, stream=True) as response:
        response.raise_for_status()
        name = os.path.basename(urlsplit(url).path)
        with progress(f"downloading {name}", _length(response)) as advance:
            for chunk in response.iter_content(limits.MIB):
                file.write(chunk)
                digest.update(chunk)
                advance(len(chunk))
                if file.tell() > (most := limits.PAYLOAD_BYTES):
                    raise CheckError(f"{url} is larger than the limit of {most} bytes")
    return digest.hexdigest()


def remote_info(record: Record, settings: ChannelSettings) -> Info:
    """A build's `info/`, without its payload wherever the server and the format allow that."""
    url = record["url"]
    if path := local_path(url):
        return read_info_of(path)
    for _ in range(_ATTEMPTS):
        with suppress(_CutShortError), _fetching(url), Session(settings) as session:
            try:
                return _partial_info(url, session)
            except HTTPRangeRequestUnsupported:
                return _info_of_download(record, settings)
    raise CheckError(f"cannot download {url}: the connection was cut short {_ATTEMPTS} times")


def _partial_info(url: str, session: requests.Session) -> Info:
    name = unquote(os.path.basename(urlsplit(url).path))
    if name.endswith(".tar.bz2"):
        with session.get(url, stream=True) as response:
            response.raise_for_status()
            return read_info(cast(IO[bytes], response.raw), "bz2", _length(response) or 0)
    if not name.endswith(".conda"):
        raise HTTPRangeRequestUnsupported
    try:
        lazy = LazyConda(url, session, fall_back_to_full_download=True)
    except requests.RequestException:
        raise
    except (KeyError, ValueError, AssertionError, OverflowError):
        # The server's answer to a range request makes no sense.
        raise HTTPRangeRequestUnsupported from None
    with lazy, reading_archive():
        open_zip(lazy)  # `prefetch` would read a directory of any size.
        lazy.prefetch(name.removesuffix(".conda"))
        return read_info(lazy, "zstd")


def _info_of_download(record: Record, settings: ChannelSettings) -> Info:
    with scratch_folder() as scratch:
        return read_info_of(download(record, settings, scratch))
