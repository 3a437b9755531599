"""What the formats for CI systems have in common."""

import posixpath
from typing import NamedTuple

from recipe_lint.model.report import Finding, SubjectReport


class RepositoryLine(NamedTuple):
    file: str
    line: int


def place_in_repository(finding: Finding, recipe_dir: str) -> RepositoryLine | None:
    if finding.file and finding.line:
        return RepositoryLine(finding.file, finding.line)
    if not finding.recipe:
        return None
    # conda-build renames the recipe as it embeds it.
    name = finding.recipe.file.removeprefix("parent/").removesuffix(".template")
    return RepositoryLine(posixpath.normpath(posixpath.join(recipe_dir, name)), finding.recipe.line)


def description(finding: Finding) -> list[str]:
    """A finding in full, as lines that are not escaped yet."""
    lines = [finding.message, *([f"file: {finding.file}"] if finding.file else [])]
    lines += [*finding.evidence, f"fix: {finding.fix}"]
    if finding.recipe:
        lines.append("in {}:{}: {}".format(*finding.recipe))
    return lines


def trouble(report: SubjectReport) -> str | None:
    """Why a subject could not be checked as far as was asked."""
    reasons = (
        f"the {stage} stage was inconclusive: {report.details.get(stage, '')}".removesuffix(": ")
        for stage, status in report.stages.items()
        if status == "inconclusive"
    )
    return report.error or "; ".join(reasons) or None
