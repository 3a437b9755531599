"""The wheels of a resolution: their metadata at once, and their payload when it is asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from recipe_lint.ecosystems.pip.wheels import outline, package_of, read_wheels
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.source import Dependency, ReadRequest
from recipe_lint.model.tree import Entry
from recipe_lint.support.download import borrowed, read_in_part, remote_zip
from recipe_lint.support.hashes import Record, digest_of
from recipe_lint.support.http import Session
from recipe_lint.support.http_settings import HttpSettings
from recipe_lint.support.store import Store

_FILE_LISTS = Store("file-lists", "pip 1")


def published_dependencies(records: Sequence[Record], settings: HttpSettings) -> list[Dependency]:
    def dependency(record: Record, files: dict[str, str | None]) -> Dependency:
        tree = MemoryTree.of(dict.fromkeys(files, Entry("file")))
        tree.texts = {path: text for path, text in files.items() if text is not None}
        package = replace(package_of(tree), download_size=record["size"])
        return Dependency(package, digest_of(record), partial(_read, record, settings))

    outlines = _FILE_LISTS.of_each(records, partial(_outline, settings=settings))
    return list(map(dependency, records, outlines))


def _outline(record: Record, settings: HttpSettings) -> dict[str, str | None]:
    def by_ranges(session: Session) -> dict[str, str | None]:
        with remote_zip(record["url"], session) as file:
            return outline(file)

    def from_file(path: Path) -> dict[str, str | None]:
        with path.open("rb") as file:
            return outline(file)

    return read_in_part(record, settings, by_ranges, from_file)


def _read(
    record: Record, settings: HttpSettings, request: ReadRequest, scratch: Path
) -> MemoryTree:
    with borrowed(record, settings, scratch) as path:
        tree = read_wheels([path], record["fn"], request).tree
    assert isinstance(tree, MemoryTree)
    return tree
