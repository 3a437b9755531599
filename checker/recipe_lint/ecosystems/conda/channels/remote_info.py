"""A published build's `info/`, without its payload wherever the server and the format allow."""

import os
from functools import partial
from typing import IO, cast
from urllib.parse import unquote, urlsplit

from conda_package_streaming.lazy_wheel import HTTPRangeRequestUnsupported, LazyConda

from recipe_lint.ecosystems.conda.archive import read_info, read_info_of
from recipe_lint.ecosystems.conda.channels.index import Record
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings
from recipe_lint.ecosystems.conda.metadata import Info
from recipe_lint.support.compression import open_zip, reading_archive
from recipe_lint.support.download import content_length, read_in_part, remote_zip
from recipe_lint.support.http import Session


def remote_info(record: Record, settings: ChannelSettings) -> Info:
    return read_in_part(record, settings, partial(_by_ranges, record["url"]), read_info_of)


def _by_ranges(url: str, session: Session) -> Info:
    name = unquote(os.path.basename(urlsplit(url).path))
    if name.endswith(".tar.bz2"):
        with session.get(url, stream=True) as response:
            response.raise_for_status()
            return read_info(cast(IO[bytes], response.raw), "bz2", content_length(response) or 0)
    if not name.endswith(".conda"):
        raise HTTPRangeRequestUnsupported
    with remote_zip(url, session, LazyConda) as lazy, reading_archive():
        open_zip(lazy)  # `prefetch` would read a directory of any size.
        lazy.prefetch(name.removesuffix(".conda"))
        return read_info(lazy, "zstd")
