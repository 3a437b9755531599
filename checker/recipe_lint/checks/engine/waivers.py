"""Findings that the configuration excuses."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from recipe_lint.checks.engine.configuration import Waiver, blank_keys, covers
from recipe_lint.model.facts import stem_of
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
            rest = [
                file for file in finding.files if not any(_names(w, file, finding) for w in waivers)
            ]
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


def _printed(finding: Finding) -> list[str]:
    """The names in a finding's text, which may be longer or shorter than those in its JSON."""
    words = re.findall(r"[\w.+@/-]+", " ".join((finding.message, *finding.evidence)))
    return [word.rstrip(".") for word in words]


def _names(waiver: Waiver, file: str, finding: Finding) -> bool:
    shortened = (word for word in _printed(finding) if file.endswith(f"/{word}"))
    return not waiver.file or any(matches(name, waiver.file) for name in (file, *shortened))


def _touches(waiver: Waiver, finding: Finding) -> bool:
    """Whether it excuses the finding, or at least one of its files."""
    if finding.rule != waiver.rule.text:
        return False
    is_in_file = not waiver.file or any(_names(waiver, file, finding) for file in finding.files)
    versioned = (word for word in _printed(finding) if stem_of(word) in finding.about)
    names = (*finding.about, *versioned)
    return is_in_file and (not waiver.about or any(matches(name, waiver.about) for name in names))
