"""Packages that a URL or a channel spec names, as sources."""

from pathlib import Path

from recipe_lint.binaries.place import Place
from recipe_lint.ecosystems.conda.archive import conda_source, is_conda_archive, read_conda_archive
from recipe_lint.ecosystems.conda.channels.download import download, remote_info
from recipe_lint.ecosystems.conda.channels.index import (
    ChannelSpec,
    Record,
    find_builds,
    record_of_url,
)
from recipe_lint.ecosystems.conda.channels.settings import load_settings
from recipe_lint.ecosystems.interface import recognise
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.support.errors import CheckError
from recipe_lint.support.log import log


def builds_matching(text: str) -> list[Record]:
    return find_builds(ChannelSpec.parse(text), load_settings())


def read_spec(text: str, request: ReadRequest) -> Source:
    """The newest build that matches."""
    if not (builds := builds_matching(text)):
        raise CheckError("the channel has no build that matches")
    return read_published(builds[-1], request)


def read_url(url: str, request: ReadRequest) -> Source:
    return read_published(record_of_url(url, load_settings()), request)


def read_published(record: Record, request: ReadRequest, folder: Path | None = None) -> Source:
    """A channel's build, with its patched dependencies. `folder` is used instead of the cache."""
    label = record["fn"]
    log.debug("chose %s", record["url"])
    patched = {key: record.get(key, []) for key in ("depends", "constrains") if "depends" in record}
    if request.quick and label.endswith((".conda", ".tar.bz2")):
        return conda_source(
            label, remote_info(record, load_settings()).package(patched), None, None
        )
    path = download(record, load_settings(), folder)
    place = Place(label, str(path))
    # A URL may also name another ecosystem's archive.
    if not is_conda_archive(place) and (other := recognise(place)):
        return other.read(request)
    return read_conda_archive(path, label, request, patched)
