"""Reports of earlier runs, each filed under a hash of all that it depends on."""

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import msgspec

from recipe_lint.checks.engine.selection import rule_paths
from recipe_lint.ecosystems.interface import Build
from recipe_lint.model.report import (
    SubjectReport,
)
from recipe_lint.pipeline.flow import Pipeline
from recipe_lint.support.hashes import expected_hash
from recipe_lint.support.registry import ROOT
from recipe_lint.support.store import Store
from recipe_lint.support.text import local_path

# The libraries that have a hand in a verdict.
_READERS = (
    "pyelftools",
    "packaging",
    "networkx",
    "PyYAML",
    "conda-package-streaming",
    "py-rattler",
    "py-rattler-build",
    "Jinja2",
)


class SavedReports:
    def __init__(self, pipeline: Pipeline) -> None:
        # A solve depends on the whole channel, which changes by the hour.
        self._store = None if pipeline.options.solve else Store("audit", _fingerprint(pipeline))

    def load(self, build: Build) -> SubjectReport | None:
        saved = self._store and self._store.load(_key(build))
        return msgspec.convert(saved, SubjectReport) if saved else None

    def save(self, build: Build, report: SubjectReport) -> None:
        """A build that could not be read is tried again the next time."""
        if self._store and not report.error:
            self._store.save(_key(build), msgspec.to_builtins(report))


def _key(build: Build) -> str | None:
    # Without a hash, the record does not say which content it stands for.
    with suppress(OSError):
        if expected_hash(build):
            local = local_path(build["url"])
            return _digest([build, local and (local.stat().st_size, local.stat().st_ctime_ns)])
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _fingerprint(pipeline: Pipeline) -> str:
    parts: list[object] = [sys.version, repr(replace(pipeline.options, jobs=None))]
    for name in _READERS:
        with suppress(metadata.PackageNotFoundError):
            parts.append(metadata.version(name))
    parts += [hashlib.sha256(path.read_bytes()).hexdigest() for path in _inputs(pipeline)]
    if configuration := pipeline.finish([]).configuration:
        # The date too, since a waiver may have expired.
        parts += [Path(configuration).read_bytes().hex(), str(datetime.now(UTC).date())]
    return _digest(parts)


def _inputs(pipeline: Pipeline) -> Iterator[Path]:
    """The code itself, since its version number does not change with every commit."""
    yield from sorted(ROOT.rglob("*.py"))
    yield from rule_paths(pipeline.options.rules)
    for group in pipeline.catalog.system_libraries:
        yield from map(Path, filter(None, (group.symbols_file, group.names_file)))
