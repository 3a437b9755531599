"""The builds of a solution: their metadata at once, and their payload when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from recipe_lint.ecosystems.conda.archive import (
    read_conda_archive,
    read_conda_folder,
    read_folder_info,
    read_info_of,
)
from recipe_lint.ecosystems.conda.channels.index import Record
from recipe_lint.ecosystems.conda.channels.local_copies import local_copy
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings
from recipe_lint.ecosystems.conda.metadata import Info, conda_package, installed_path
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import ListedFile
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.source import VIRTUAL_PREFIX, VIRTUAL_SITE, Dependency, ReadRequest, Source
from recipe_lint.support.hashes import digest_of, file_digest
from recipe_lint.support.store import Store
from recipe_lint.support.text import decode
from recipe_lint.support.versions import dotted, release

_FILE_LISTS = Store("file-lists", "conda 2")
_RECIPES, _RUN_EXPORTS = Store("recipes", "1"), Store("run-exports", "2")


def published_dependencies(
    records: Sequence[Record], settings: ChannelSettings
) -> list[Dependency]:
    def rows(info: Info) -> list[Any]:
        return [(installed_path(name), *file) for name, file in info.listed_files().items()]

    def dependency(record: Record, listed: list[Any]) -> Dependency:
        files = {row[0]: ListedFile._make(row[1:]) for row in listed}
        package = conda_package(record, files, record["fn"])
        package = replace(package, read_recipe=partial(_recipe, record, settings))
        return Dependency(package, digest_of(record), partial(_read_published, record, settings))

    return list(map(dependency, records, _from_each(_FILE_LISTS, rows, records, settings)))


def sibling_dependency(source: Source) -> Dependency:
    """One that was built beside the subject. An output of a recipe has nothing to read."""

    def read(request: ReadRequest, scratch: Path) -> MemoryTree:
        return _read(source.archives[0], request)

    digests = (file_digest(path) for path in source.archives if path.is_file())
    return Dependency(source.packages[0], next(digests, None), read)


def in_site_of(python: Record, dependency: Dependency) -> Dependency:
    """A package for any Python is installed into the site-packages of the one that was solved."""
    package = dependency.package
    if not package.is_noarch:
        return dependency
    usual = f"lib/python{dotted(release(python['version'])[:2])}/site-packages"
    site = f"{VIRTUAL_PREFIX}/{python.get('python_site_packages_path') or usual}"
    moved = {path: path.replace(f"{VIRTUAL_SITE}/", f"{site}/", 1) for path in package.files}
    files = {moved[path]: listed for path, listed in package.files.items()}
    return dependency._replace(package=replace(package, files=files), moved=moved)


def run_exports(records: Sequence[Record], settings: ChannelSettings) -> list[dict[str, list[str]]]:
    return _from_each(_RUN_EXPORTS, Info.run_exports, records, settings)


def _recipe(record: Record, settings: ChannelSettings) -> Recipe | None:
    def texts(info: Info) -> dict[str, str]:
        return {
            name: decode(file) for name, file in info.files.items() if name != "info/paths.json"
        }

    (stored,) = _from_each(_RECIPES, texts, [record], settings)
    info = Info()
    info.files = {name: text.encode(errors="surrogateescape") for name, text in stored.items()}
    return info.recipe


def _from_each(
    shelf: Store, read: Callable[[Info], Any], records: Sequence[Record], settings: ChannelSettings
) -> list[Any]:
    return shelf.of_each(records, lambda record: read(_info(record, settings)))


def _info(record: Record, settings: ChannelSettings) -> Info:
    from recipe_lint.ecosystems.conda.channels.remote_info import remote_info

    if path := local_copy(record, settings, for_payload=False):
        return read_folder_info(path) if path.is_dir() else read_info_of(path)
    return remote_info(record, settings)


def _read_published(
    record: Record, settings: ChannelSettings, request: ReadRequest, scratch: Path
) -> MemoryTree:
    from recipe_lint.support.download import borrowed

    if path := local_copy(record, settings, for_payload=True):
        return _read(path, request, record.get("size") or 0)
    with borrowed(record, settings, scratch) as path:
        return _read(path, request)


def _read(path: Path, request: ReadRequest, packed_bytes: int = 0) -> MemoryTree:
    read = partial(read_conda_folder, packed_bytes=packed_bytes)
    tree = (read if path.is_dir() else read_conda_archive)(path, path.name, request).tree
    assert isinstance(tree, MemoryTree)
    return tree
