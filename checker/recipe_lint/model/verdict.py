"""How an absence is judged: its need, its supply, and one table. See docs/verdicts.md."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from recipe_lint.model.rule import Severity

# Will users load it? From the weakest.
Need = Literal["none", "named", "possible", "certain"]
NEEDS: tuple[Need, ...] = get_args(Need)
# Why is it not there?
Supply = Literal["broken", "absent", "fragile", "machine", "unknown"]
SUPPLIES: tuple[Supply, ...] = get_args(Supply)
Level = Literal["error", "warning", "unchecked", "listed"]

# fmt: off
TABLE: Mapping[Need, tuple[Level, ...]] = {
    #            broken     absent     fragile    machine      unknown
    "certain":  ("error",   "error",   "warning", "warning",   "unchecked"),
    "possible": ("warning", "warning", "warning", "unchecked", "unchecked"),
    "named":    ("warning", "warning", "warning", "listed",    "listed"),
    "none":     ("listed",  "listed",  "listed",  "listed",    "listed"),
}
# fmt: on


class Use(NamedTuple):
    """How much something is needed, and why."""

    need: Need
    why: str = ""
    # The case of a rule that words this need, where it is less than certain.
    case: str | None = None


class Lack(NamedTuple):
    """Why something is not there, or cannot be relied on."""

    supply: Supply
    # The case of a rule that words it, and the package that it concerns.
    case: str = "default"
    package: str | None = None
    evidence: tuple[str, ...] = ()
    # Why it stays undecided, with "{names}" standing for what is asked for.
    doubt: str = "{names}: left to the machine, by a binary that nothing is known to load"


def unknown(doubt: str) -> Lack:
    return Lack("unknown", doubt=doubt)


class Verdict(NamedTuple):
    use: Use
    lack: Lack

    @property
    def level(self) -> Level:
        return TABLE[self.use.need][SUPPLIES.index(self.lack.supply)]

    @property
    def severity(self) -> Severity | None:
        """None unless it is a finding."""
        level = self.level
        return level if level == "error" or level == "warning" else None

    @property
    def case(self) -> str:
        is_gone = self.lack.supply in ("broken", "absent")
        return self.use.case if self.use.case and is_gone else self.lack.case


class Wanted(NamedTuple):
    """A library or tool that was not found."""

    # Its usual place under a prefix, and the package to add for it.
    path: str
    provider: str | None
    is_gpu: bool
    # A GPU library's title, or a tool's name.
    title: str = ""
