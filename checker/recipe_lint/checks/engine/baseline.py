"""`--baseline`: the findings of an earlier JSON report, which are shown but do not count."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from recipe_lint.checks.engine.sameness import is_among, is_mended, timeless
from recipe_lint.linking.subject import Subject
from recipe_lint.model.report import Finding, SubjectReport, Waived
from recipe_lint.model.requirement import canonical
from recipe_lint.model.rule import Severity
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError


class _Written(msgspec.Struct):
    rule: str
    severity: Severity
    message: str
    file: str | None = None
    about: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    fix: str = ""
    case: str = "default"
    files: tuple[str, ...] = ()
    adds: tuple[str, ...] = ()


class _Named(msgspec.Struct):
    name: str


class _Report(msgspec.Struct):
    target: str
    findings: list[_Written]
    packages: list[_Named] = []
    known: list[_Written] = []


class _Document(msgspec.Struct):
    schema: Literal[1]
    reports: list[_Report]


class Known(NamedTuple):
    """What the baseline has for one subject."""

    findings: Sequence[Finding] = ()

    def split(self, findings: Iterable[Finding]) -> tuple[list[Finding], list[Waived]]:
        """The new findings, and the known ones."""
        new, known = [], []
        for finding in findings:
            if is_among(finding, self.findings):
                known.append(Waived(finding, "it is in the baseline"))
            else:
                new.append(finding)
        return new, known

    def gone_from(self, report: SubjectReport) -> tuple[Finding, ...]:
        mended = (each for each in self.findings if is_mended(each, report))
        return tuple({(each.rule, each.message): each for each in mended}.values())


NOTHING_KNOWN = Known()


class Baseline:
    def __init__(self, path: Path | None) -> None:
        self._reports = _read(path) if path else []

    def for_subject(self, subject: Subject) -> Known:
        """From the reports of the same package: of the same target too, if there are such."""
        own = subject.packages[0].key
        named = [x for x in self._reports if x.packages and canonical(x.packages[0].name) == own]
        same = [each for each in named if each.target == subject.label]
        alike = [each for each in named if timeless(each.target) == timeless(subject.label)]
        written = (f for each in same or alike or named for f in (*each.findings, *each.known))
        return Known([Finding(**msgspec.structs.asdict(each)) for each in written])


def _read(path: Path) -> list[_Report]:
    with path.open("rb") as file:
        content = file.read(limits.METADATA_BYTES + 1)
    try:
        if len(content) > limits.METADATA_BYTES:
            raise ValueError(f"it is larger than the limit of {limits.METADATA_BYTES} bytes")
        return msgspec.convert(json.loads(content), _Document).reports
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise CheckError(
            f"--baseline {path} is no JSON report ({error}); "
            "make one with `--format json --output FILE`"
        ) from None
