"""Check many published builds: a few at a time, each downloaded only for as long as it is read."""

import re
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from recipe_lint.commands.audit.saved import SavedReports
from recipe_lint.ecosystems.interface import Build, Channel, ecosystems
from recipe_lint.model.options import Options
from recipe_lint.model.report import Report, SubjectReport
from recipe_lint.model.source import Target
from recipe_lint.pipeline.flow import Pipeline
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.credentials import redact, redact_url
from recipe_lint.support.errors import CheckError, describe_fault
from recipe_lint.support.text import plural
from recipe_lint.support.workers import default_jobs, map_in_processes

# With --quick a job mostly waits for the server.
_QUICK_JOBS = 8


class Shard(NamedTuple):
    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise CheckError(f"--shard takes I/N with I from 1 to N, such as 2/4, not '{text}'")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def builds_of(spec: str, shard: Shard) -> tuple[Channel, list[Build]]:
    """Oldest first. They are dealt out in turn, so that no shard gets all the large ones."""
    for channel in (each.channel() for each in ecosystems().values() if each.channel_class):
        if not (builds := channel.find_builds(spec)):
            continue
        if shard.number > len(builds):
            in_all = plural(len(builds), "build")
            raise CheckError(f"nothing to check: shard {shard} is empty, with {in_all} in all")
        return channel, builds[shard.number - 1 :: shard.total]
    raise CheckError(f"nothing to check: the channel has no build that matches {redact_url(spec)}")


class Row(NamedTuple):
    build: Build
    report: SubjectReport


class Audit(NamedTuple):
    spec: str
    shard: Shard
    channel: Channel
    builds: Sequence[Build]
    # With one report for each build.
    report: Report

    @property
    def rows(self) -> list[Row]:
        return [Row(*pair) for pair in zip(self.builds, self.report.reports, strict=True)]


def run_audit(
    spec: str, shard: Shard, options: Options, fresh: bool, note: Callable[[str], None]
) -> Audit:
    pipeline = Pipeline(options)
    saved = SavedReports(pipeline)
    channel, builds = builds_of(spec, shard)
    loaded = () if fresh else enumerate(map(saved.load, builds))
    reports = {number: report for number, report in loaded if report}
    if reports:
        note(f"{len(reports)} of {plural(len(builds), 'build')} taken from an earlier run")
    pending = [number for number in range(len(builds)) if number not in reports]
    # Workers are killed without warning, so all that they download is in a folder of ours.
    with scratch_folder() as scratch:

        def check(number: int) -> SubjectReport:
            report = _check(channel, builds[number], pipeline, scratch)
            saved.save(builds[number], report)
            return report

        reports |= map_in_processes(check, pending, _jobs(options))
        ordered = [reports.get(number) or check(number) for number in range(len(builds))]
    return Audit(spec, shard, channel, builds, pipeline.finish(ordered))


def _jobs(options: Options) -> int:
    # A solve starts a process, which a killed worker would leave running.
    if options.solve:
        return 1
    return options.jobs or (_QUICK_JOBS if options.quick else default_jobs())


def _check(channel: Channel, build: Build, pipeline: Pipeline, scratch: Path) -> SubjectReport:
    before = tempfile.tempdir
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        tempfile.tempdir = folder  # The reader of range requests makes files of its own.
        try:
            read = partial(channel.read_build, build, folder=Path(folder))
            return pipeline.reports(Target(build["fn"], read))[0]
        except Exception as error:  # Even a fault of ours must not cost the other builds.
            return SubjectReport.failure(build["fn"], redact(describe_fault(error)))
        finally:
            tempfile.tempdir = before
