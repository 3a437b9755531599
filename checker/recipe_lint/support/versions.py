"""Version numbers, and ranges of them. `packaging` decides what is in a rule's or Python's."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NewType

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from recipe_lint.support.errors import CheckError

Release = tuple[int, ...]
# A range in a rule file, such as ">=1.2,<2" or "1.0|2.0". It is validated as the file loads.
Versions = NewType("Versions", str)
ANY_VERSION = Versions("")

_NUMBERS = re.compile(r"[0-9]{1,18}(?:\.[0-9]{1,18}){0,15}")
_CLAUSE = re.compile(rf"([<>!~]=|[<>]|={{0,3}}) *({_NUMBERS.pattern})(\.?\*|[a-z.+_][\w.+]*)?")


def release(version: str) -> Release:
    """The first run of dotted numbers: `0.4.25.dev1` gives (0, 4, 25)."""
    match = _NUMBERS.search(version)
    return tuple(map(int, match.group().split("."))) if match else ()


def plain_release(text: str) -> str:
    if not _NUMBERS.fullmatch(text):
        raise CheckError(f"'{text}' is not a release, such as 1.2")
    return text


def dotted(numbers: Release) -> str:
    return ".".join(map(str, numbers))


def comparable(numbers: Release) -> Release:
    """Without trailing zeros, so that 13 equals 13.0."""
    while numbers and numbers[-1] == 0:
        numbers = numbers[:-1]
    return numbers


@cache
def within(version: str, allowed: str) -> bool:
    """Only release numbers count, so a development build gets the rules of its release."""
    numbers = dotted(release(version)) or "0"
    return any(numbers in alternative for alternative in parse_versions(allowed))


@cache
def parse_versions(text: str) -> list[SpecifierSet]:
    """The alternatives of a rule's range."""
    if text.strip() in ("", "*"):
        return [SpecifierSet()]
    try:
        return [SpecifierSet(",".join(map(_clause, part.split(",")))) for part in text.split("|")]
    except InvalidSpecifier:
        raise CheckError(f"'{text}' is not a range of versions, such as >=1.2,<2") from None


def _clause(text: str) -> str:
    """In Python's spelling. As on conda's command line, `1.2` and `=1.2` mean `==1.2.*`."""
    match = _CLAUSE.fullmatch(text.strip())
    if not match:
        raise InvalidSpecifier
    operator, numbers, rest = match.groups("")
    is_prefix = operator in ("", "=") or ("*" in rest and operator in ("==", "!="))
    return ("==" if not operator.strip("=") else operator) + numbers + (".*" if is_prefix else "")


@dataclass(frozen=True)
class VersionRange(ABC):
    """The versions that a dependency allows. A subclass asks its ecosystem's own library."""

    text: str

    @abstractmethod
    def __contains__(self, version: str) -> bool: ...

    @cached_property
    def _allowed_bounds(self) -> list[Release]:
        """The libraries test one version at a time, and their answer only changes at a bound."""
        bounds = {(0,), *map(release, _NUMBERS.findall(self.text))}
        just_above = {(*bound, 0, 0, 0, 1) for bound in bounds}
        return sorted(comparable(each) for each in bounds | just_above if dotted(each) in self)

    def lowest_from(self, floor: Release) -> Release | None:
        """The lowest allowed release that is not below `floor`, if there is one."""
        if (dotted(floor) or "0") in self:
            return comparable(floor)
        return next((each for each in self._allowed_bounds if each > floor), None)

    @property
    def low(self) -> Release:
        return self.lowest_from(()) or ()

    @property
    def high(self) -> Release:
        """The highest allowed release, with 9999 for a number that is left open."""
        bounds = {(), *map(release, _NUMBERS.findall(self.text))}
        below = {(*b[:-1], b[-1] - 1, 9999) for b in map(comparable, bounds) if b}
        candidates = bounds | below | {(*bound, 9999) for bound in bounds}
        return max((each for each in candidates if each and dotted(each) in self), default=())

    @property
    def is_exact(self) -> bool:
        return bool(self.low) and self.low == comparable(self.high)

    @property
    def has_ceiling(self) -> bool:
        return "99999999999" not in self

    def reaches(self, floor: Release) -> bool:
        return self.lowest_from(floor) is not None

    def allows_major(self, major: int) -> bool:
        return (self.lowest_from((major,)) or ())[:1] == (major,)
