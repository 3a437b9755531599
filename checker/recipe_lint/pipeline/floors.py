"""Which ranges are to blame when a package fails with its oldest dependencies, and their fix.

Each trial solves and checks the package again, so both searches go by halves. They assume that
a version works if an older one does.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from recipe_lint.checks.base import Floors, LowFloor
from recipe_lint.model.report import Finding
from recipe_lint.model.requirement import Requirement
from recipe_lint.support.errors import log


class Trial(NamedTuple):
    # By name: the version that each dependency was solved to.
    versions: Mapping[str, str]
    errors: Sequence[Finding]


# It is given `Providers.oldest` and `Providers.floors`.
Attempt = Callable[[Sequence[str], Mapping[str, str]], Trial]
Between = Callable[[Requirement, str, str], list[str]]


def new_errors(trial: Trial, other: Trial) -> list[Finding]:
    """Those that the other has not. Messages name versions, so they are not compared."""

    def keys(finding: Finding) -> set[tuple[str, str]]:
        return {(finding.rule, key) for key in finding.about or ("",)}

    known = {key for each in other.errors for key in keys(each)}
    return [each for each in trial.errors if not keys(each) <= known]


class FloorSearch:
    def __init__(self, attempt: Attempt, versions_between: Between, newest: Trial) -> None:
        self._attempt, self._versions_between, self._newest = attempt, versions_between, newest
        # The floors that have been raised so far.
        self._floors: dict[str, str] = {}
        self._trials: dict[object, Trial] = {}

    def run(self, needs: Sequence[Requirement], oldest: Trial) -> Floors:
        everyone = list(dict.fromkeys(need.name for need in needs))
        found: list[LowFloor] = []
        while faults := new_errors(oldest, self._newest):
            names = self._fewest_failing(everyone, oldest, faults)
            own = [need for need in needs if need.name in names[-1:]]
            if not own or not (working := self._oldest_working(own[0], names)):
                return Floors(found, faults)
            failing = self._try(names)
            version = failing.versions[names[-1]]
            # Markers and extras may give one name several ranges.
            need = max(own, key=lambda n: (version in n.range, not n.extra, bool(n.range.text)))
            found.append(LowFloor(need, version, working, new_errors(failing, self._newest)))
            self._floors[need.name] = working
            oldest = self._try(everyone)
        return Floors(found)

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

    def _oldest_working(self, need: Requirement, names: list[str]) -> str | None:
        name = need.name
        failing, newest = self._try(names).versions.get(name), self._newest.versions.get(name)
        later = self._versions_between(need, failing, newest)[1:] if failing and newest else []
        first = bisect_left(later, True, key=lambda each: self._works(names, **{name: each}))
        if first == len(later):
            return None
        # The solver may have had to pass over that one.
        return self._try(names, **{name: later[first]}).versions[name]
