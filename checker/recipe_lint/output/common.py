"""What the formats share: text that no CI system obeys, and a finding's place and words."""

import json
import posixpath
import re
from typing import TYPE_CHECKING, NamedTuple

from recipe_lint.support.text import printable

if TYPE_CHECKING:  # The command imports this module before it starts to unpack.
    from recipe_lint.model.report import Finding, SubjectReport, Waived

# GitHub obeys `##[name]`, and Azure `##vso[name]`, anywhere in a line.
_COMMAND = re.compile(r"(?<=#)#(?=(?:vso)?\[)", re.I)


def without_commands(text: str, hash_sign: str) -> str:
    """`hash_sign` is another way to write `#` in the format at hand."""
    return _COMMAND.sub(lambda _: hash_sign, text)


def for_log(text: str) -> str:
    """One harmless line. GitHub also obeys a line that starts with `::`."""
    return re.sub(r"^( *):(?=:)", r"\1\\x3a", without_commands(printable(text), r"\x23"))


def fence_for(text: str, shortest: int) -> str:
    """Backticks that nothing in the text can close."""
    return "`" * max(shortest, 1 + max(map(len, re.findall("`+", text)), default=0))


def as_json(document: object) -> str:
    return without_commands(json.dumps(document, indent=2), r"\u0023") + "\n"


class RepositoryLine(NamedTuple):
    file: str
    line: int


def place_in_repository(finding: "Finding", recipe_dir: str) -> RepositoryLine | None:
    if finding.file and finding.line:
        return RepositoryLine(finding.file, finding.line)
    if not finding.recipe:
        return None
    path = posixpath.normpath(posixpath.join(recipe_dir, finding.recipe.file))
    return RepositoryLine(path, finding.recipe.line)


def description(finding: "Finding") -> list[str]:
    """A finding in full, as lines that are not escaped yet."""
    lines = [finding.message, *([f"file: {finding.file}"] if finding.file else [])]
    lines += [*finding.evidence, f"fix: {finding.fix}"]
    if finding.recipe:
        lines.append("in {}:{}: {}".format(*finding.recipe))
    return lines


def excuse_note(word: str, waived: "Waived") -> str:
    return f"{word}{f' until {waived.expires}' if waived.expires else ''}: {waived.reason}"


def trouble(report: "SubjectReport") -> str | None:
    """Why a subject could not be checked as far as was asked."""
    reasons = (
        f"the {stage} stage was inconclusive: {report.details.get(stage, '')}".removesuffix(": ")
        for stage, status in report.stages.items()
        if status == "inconclusive"
    )
    undecided = map(str, report.undecided if report.exit_code() == 2 else ())
    return report.error or "; ".join([*reasons, *undecided]) or None
