"""Reports of earlier runs, each filed under a hash of all that it depends on."""

import hashlib
import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, date, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from recipe_lint.checks.engine.selection import rule_paths
from recipe_lint.commands.pipeline import Pipeline
from recipe_lint.ecosystems.interface import Build
from recipe_lint.model.report import (
    Finding,
    GpuSupport,
    LeftOut,
    Needed,
    RecipeLine,
    SubjectReport,
    Unchecked,
    Undecided,
    Waived,
)
from recipe_lint.support.cache import cache_folder, replacing
from recipe_lint.support.registry import ROOT
from recipe_lint.support.text import local_path

_KEPT_SECONDS = 30 * 24 * 3600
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
        self._folder = cache_folder("audit")
        # A solve depends on the whole channel, which changes by the hour.
        self._setting = None if pipeline.options.solve else _fingerprint(pipeline)
        for path in self._folder.iterdir():
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                    path.unlink()

    def load(self, build: Build) -> SubjectReport | None:
        with suppress(OSError, ValueError, TypeError, KeyError):  # Damaged is as good as absent.
            if path := self._path(build):
                return _report(json.loads(path.read_bytes()))
        return None

    def save(self, build: Build, report: SubjectReport) -> None:
        """A build that could not be read is tried again the next time."""
        with suppress(OSError):
            if not report.error and (path := self._path(build)):
                with replacing(path) as file:
                    file.write(json.dumps(asdict(report), default=_plain).encode())

    def _path(self, build: Build) -> Path | None:
        # Without a hash, the record does not say which content it stands for.
        if self._setting is None or not (build.get("sha256") or build.get("md5")):
            return None
        local = local_path(build["url"])
        on_disk = local and (local.stat().st_size, local.stat().st_ctime_ns)
        return self._folder / f"{_digest([self._setting, build, on_disk])}.json"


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
    yield from (Path(g.symbols_file) for g in pipeline.catalog.system_libraries if g.symbols_file)


def _plain(value: date | frozenset[int]) -> object:
    return value.isoformat() if isinstance(value, date) else sorted(value)


def _report(saved: dict[str, Any]) -> SubjectReport:
    waived = (
        Waived(_finding(finding), reason, expires and date.fromisoformat(expires))
        for finding, reason, expires in saved["waived"]
    )
    return replace(
        SubjectReport(**saved),
        findings=tuple(map(_finding, saved["findings"])),
        unchecked=tuple(Unchecked(*each) for each in saved["unchecked"]),
        packages=tuple(map(tuple, saved["packages"])),
        cuda_evidence=tuple(saved["cuda_evidence"]),
        waived=tuple(waived),
        used_waivers=frozenset(saved["used_waivers"]),
        gpu=saved["gpu"] and _gpu_support(*saved["gpu"]),
        undecided=tuple(Undecided(*each) for each in saved["undecided"]),
        left_out=tuple(LeftOut(*each) for each in saved["left_out"]),
    )


def _gpu_support(
    version: str, backends: list[str], archs: list[str], needs: list[Any]
) -> GpuSupport:
    return GpuSupport(version, tuple(backends), tuple(archs), tuple(Needed(*n) for n in needs))


def _finding(saved: dict[str, Any]) -> Finding:
    return replace(
        Finding(**saved),
        evidence=tuple(saved["evidence"]),
        about=tuple(saved["about"]),
        files=tuple(saved["files"]),
        adds=tuple(saved["adds"]),
        recipe=saved["recipe"] and RecipeLine(*saved["recipe"]),
    )
