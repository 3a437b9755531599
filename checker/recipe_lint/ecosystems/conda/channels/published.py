"""Published builds as targets."""

from collections.abc import Sequence
from pathlib import Path

from recipe_lint.binaries.place import Place
from recipe_lint.ecosystems.conda.archive import conda_source, is_conda_archive, read_conda_archive
from recipe_lint.ecosystems.conda.channels import index
from recipe_lint.ecosystems.conda.channels.index import ChannelSpec, Record
from recipe_lint.ecosystems.conda.channels.remote_info import remote_info
from recipe_lint.ecosystems.conda.channels.settings import load_settings
from recipe_lint.ecosystems.conda.metadata import conda_package
from recipe_lint.ecosystems.conda.patches import repodata_patch
from recipe_lint.ecosystems.conda.spelling import subdir_of
from recipe_lint.ecosystems.interface import Channel, recognise
from recipe_lint.linking.subject import Subject
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.support.download import download
from recipe_lint.support.errors import CheckError, log


def read_spec(text: str, request: ReadRequest) -> Source:
    """The newest build that matches."""
    if not (builds := CondaChannel().find_builds(text)):
        raise CheckError("the channel has no build that matches")
    return read_published(builds[-1], request)


def read_url(url: str, request: ReadRequest) -> Source:
    return read_published(index.record_of_url(url, load_settings()), request)


def read_published(record: Record, request: ReadRequest, folder: Path | None = None) -> Source:
    """A channel's build, with its patched dependencies. `folder` is used instead of the cache."""
    label = record["fn"]
    log.debug("chose %s", record["url"])
    patched = {key: record.get(key, []) for key in ("depends", "constrains") if "depends" in record}
    # A hash that the user gave covers the whole file, so a part of it will not do.
    if request.quick and label.endswith((".conda", ".tar.bz2")) and not record.get("demanded"):
        package = remote_info(record, load_settings()).package(patched)
        return conda_source(label, package, None, None)
    path = download(record, load_settings(), folder)
    place = Place(label, str(path))
    # A URL may also name another ecosystem's archive.
    if not is_conda_archive(place) and (other := recognise(place)):
        return other.read(request)
    return read_conda_archive(path, label, request, patched)


class CondaChannel(Channel):
    read_build = staticmethod(read_published)
    patch = staticmethod(repodata_patch)

    def find_builds(self, spec: str) -> list[Record]:
        return index.find_builds(ChannelSpec.parse(spec), load_settings())

    def last_published(self, subject: Subject, channels: Sequence[str]) -> Record | None:
        package, settings = subject.packages[0], load_settings()
        subdirs = [subdir_of(package.platform)]
        records = index.ask(settings, settings.expand(channels), subdirs, [package.name])
        builds = ((conda_package(each, {}, each["fn"]), each) for each in reversed(records))
        return next((r for each, r in builds if subject.major_of(each) == subject.gpu_major), None)
