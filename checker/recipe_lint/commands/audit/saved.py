"""Reports of earlier runs, each filed under a hash of all that it depends on."""

import hashlib
import json
import sys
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
from recipe_lint.support.hashes import expected_hash
from recipe_lint.support.registry import ROOT
from recipe_lint.support.store import Shelf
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
        self._shelf = None if pipeline.options.solve else Shelf("audit", _fingerprint(pipeline))

    def load(self, build: Build) -> SubjectReport | None:
        saved = self._shelf and self._shelf.load(_key(build))
        return _report(saved) if saved else None

    def save(self, build: Build, report: SubjectReport) -> None:
        """A build that could not be read is tried again the next time."""
        if self._shelf and not report.error:
            self._shelf.save(_key(build), json.loads(json.dumps(asdict(report), default=_plain)))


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
