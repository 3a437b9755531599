"""Findings that the configuration excuses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from recipe_lint.checks.engine.configuration import Waiver, blank_keys, covers
from recipe_lint.model.report import Finding, Waived
from recipe_lint.support.text import listing, matches

FILTERS = ("package", "file", "about")


class Waivers(NamedTuple):
    # By their place in the configuration's list.
    listed: Mapping[int, Waiver]
    today: date

    def has_expired(self, waiver: Waiver) -> bool:
        return waiver.expires is not None and waiver.expires < self.today

    def for_packages(self, names: Sequence[str]) -> "Waivers":
        """Those that hold today for a subject."""
        holding = {
            place: waiver
            for place, waiver in self.listed.items()
            if covers(waiver, names) and not self.has_expired(waiver)
            if not blank_keys(waiver, *FILTERS)
        }
        return Waivers(holding, self.today)

    def split(self, findings: Iterable[Finding]) -> tuple[list[Finding], list[Waived]]:
        """A finding about several files stands until each of them is excused."""
        standing, waived = [], []
        for finding in findings:
            waivers = [waiver for waiver in self.listed.values() if _touches(waiver, finding)]
            rest = [file for file in finding.files if not any(_names(w, file) for w in waivers)]
            if not waivers:
                standing.append(finding)
            elif rest:
                note = f"a waiver excuses some of these files, but not {listing(rest)}"
                evidence = (*finding.evidence, note)
                standing.append(
                    replace(finding, file=rest[0], files=tuple(rest), evidence=evidence)
                )
            else:
                reason = "; ".join(dict.fromkeys(waiver.reason for waiver in waivers))
                expires = min(filter(None, (waiver.expires for waiver in waivers)), default=None)
                waived.append(Waived(finding, reason, expires))
        return standing, waived

    def used_by(self, findings: Sequence[Finding]) -> frozenset[int]:
        listed = self.listed.items()
        return frozenset(i for i, waiver in listed if any(_touches(waiver, f) for f in findings))


NO_WAIVERS = Waivers({}, date.min)


def _names(waiver: Waiver, file: str) -> bool:
    return not waiver.file or matches(file, waiver.file)


def _touches(waiver: Waiver, finding: Finding) -> bool:
    """Whether it excuses the finding, or at least one of its files."""
    is_in_file = not waiver.file or any(_names(waiver, file) for file in finding.files)
    is_about = not waiver.about or any(matches(name, waiver.about) for name in finding.about)
    return finding.rule == waiver.rule.text and is_in_file and is_about
