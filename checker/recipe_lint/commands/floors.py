"""Which ranges are to blame when a package fails with its oldest dependencies, and their fix.

Each trial solves and checks the package again, so both searches go by halves. They assume that
a version works if an older one does.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_lint.checks.base import LowFloor
from recipe_lint.model.package import Requirement
from recipe_lint.model.report import Finding
from recipe_lint.support.errors import log


class Trial(NamedTuple):
    # By name: the version that each dependency was solved to.
    versions: Mapping[str, str]
    errors: Sequence[Finding]


# It is given `Providers.oldest` and `Providers.floors`.
Attempt = Callable[[Sequence[str], Mapping[str, str]], Trial]


def new_errors(trial: Trial, other: Trial) -> list[Finding]:
    """Those that the other has not. Messages name versions, so they are not compared."""

    def keys(finding: Finding) -> set[tuple[str, str]]:
        return {(finding.rule, key) for key in finding.about or ("",)}

    known = {key for each in other.errors for key in keys(each)}
    return [each for each in trial.errors if not keys(each) <= known]


class FloorSearch:
    def __init__(
        self, attempt: Attempt, versions_of: Callable[[Requirement], list[str]], newest: Trial
    ) -> None:
        self._attempt, self._versions_of, self._newest = attempt, versions_of, newest
        # The floors that have been raised so far.
        self._floors: dict[str, str] = {}
        self._trials: dict[object, Trial] = {}

    def run(self, needs: Mapping[str, Requirement], oldest: Trial) -> Iterator[LowFloor]:
        """One for each range that has to be raised before the oldest versions work."""
        everyone = list(needs)
        while faults := new_errors(oldest, self._newest):
            if not (names := self._fewest_failing(everyone, oldest, faults)):
                return
            *others, name = names
            failing = self._try(names)
            if (working := self._oldest_working(needs[name], others)) is None:
                return
            self._floors[name] = working
            yield LowFloor(
                needs[name], failing.versions[name], working, (*new_errors(failing, self._newest),)
            )
            oldest = self._try(everyone)

    def _try(self, names: Sequence[str], **floors: str) -> Trial:
        floors = self._floors | floors
        if (key := (frozenset(names), frozenset(floors.items()))) not in self._trials:
            log.debug("trying the oldest of %s, with the floors %s", ", ".join(names), floors)
            self._trials[key] = self._attempt(names, floors)
        return self._trials[key]

    def _works(self, names: Sequence[str], **floors: str) -> bool:
        return not new_errors(self._try(names, **floors), self._newest)

    def _fewest_failing(self, names: list[str], oldest: Trial, faults: list[Finding]) -> list[str]:
        """Dependencies that fail at their oldest, and would not without the last of them."""
        newest = self._newest.versions
        names = [n for n in names if n not in self._floors and oldest.versions[n] != newest.get(n)]
        # One that the findings name is the likeliest, and often saves the search.
        text = " ".join(each.message for each in faults).lower()
        names.sort(key=lambda name: name not in text.replace("_", "-"))
        if not names or not self._works(names[:1]):
            return names[:1]
        counts = range(len(names) + 1)
        count = bisect_left(counts, True, 2, key=lambda n: not self._works(names[:n]))
        if count not in counts:
            return []
        alone = names[count - 1 : count]
        return names[:count] if self._works(alone) else alone

    def _oldest_working(self, need: Requirement, others: list[str]) -> str | None:
        name, names = need.name, [*others, need.name]
        versions, failing = self._versions_of(need), self._try(names).versions.get(name)
        newest = self._newest.versions.get(name)
        if failing not in versions or newest not in versions:
            return None
        between = versions[versions.index(failing) + 1 : versions.index(newest) + 1]
        first = bisect_left(between, True, key=lambda each: self._works(names, **{name: each}))
        if first == len(between):
            return None
        # The solver may have had to pass over that one.
        return self._try(names, **{name: between[first]}).versions[name]
