"""Numeric comparison of versions, enough for conda's and pip's ranges alike."""

import re
from dataclasses import dataclass

Release = tuple[int, ...]

_NUMBERS = re.compile(r"\d{1,18}(?:\.\d{1,18}){0,15}")
_CLAUSE = re.compile(r"\s*(<=|>=|===?|~=|!=|<|>|=)?\s*(\d.*)")


def release(version: str) -> Release:
    """The first run of dotted numbers: `0.4.25.dev1` gives (0, 4, 25)."""
    match = _NUMBERS.search(version)
    return tuple(map(int, match.group().split("."))) if match else ()


def dotted(numbers: Release) -> str:
    return ".".join(map(str, numbers))


def comparable(numbers: Release) -> Release:
    """Without trailing zeros, so that 13 equals 13.0."""
    while numbers and numbers[-1] == 0:
        numbers = numbers[:-1]
    return numbers


def _after(prefix: Release) -> Release:
    return (*prefix[:-1], prefix[-1] + 1)


@dataclass(frozen=True)
class VersionRange:
    """Versions from `low` up to, and without, `high`. Alternatives are not narrowed."""

    low: Release = ()
    high: Release | None = None

    @classmethod
    def parse(cls, text: str) -> "VersionRange":
        low: Release = ()
        highs: list[Release] = []
        for clause in [] if "|" in text else text.split(","):
            match = _CLAUSE.match(clause)
            if not match or match[1] == "!=":
                continue
            operator, numbers = match[1], release(match[2])
            just_above = (*numbers, 0, 0, 0, 1)
            if operator not in ("<", "<="):
                low = max(low, just_above if operator == ">" else comparable(numbers))
            if operator == "<":
                highs.append(comparable(numbers))
            elif operator == "<=" or (operator in ("==", "===") and "*" not in match[2]):
                highs.append(just_above)
            elif operator == "~=":
                highs.append(_after(numbers[:-1] or numbers))
            elif operator not in (">", ">="):
                highs.append(_after(numbers))
        return cls(low, min(highs, default=None))

    def __contains__(self, version: str) -> bool:
        return self.low <= comparable(release(version)) and self.reaches(release(version))

    def reaches(self, numbers: Release) -> bool:
        """Whether some version at or above `numbers` is allowed."""
        return self.high is None or comparable(numbers) < self.high

    def allows_major(self, major: int) -> bool:
        return self.low[:1] <= (major,) and self.reaches((major,))


def within(version: str, allowed: str) -> bool:
    return version in VersionRange.parse(allowed)
