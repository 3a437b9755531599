"""What a check is given, what it may answer, and how it is registered."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from recipe_lint.ecosystems.interface import Ecosystem, Providers, ecosystems
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.binary import SymbolQuery
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package, Requirement
from recipe_lint.model.report import Finding, Hit, StepResult, SubjectReport
from recipe_lint.runtime.machine.facts import Machine
from recipe_lint.support.registry import import_from_each

# In `Hit.about`: it explains every finding of the rules that its own rule names.
EVERYTHING = "*"


class LowFloor(NamedTuple):
    need: Requirement
    # The oldest version that it admits, and the oldest that gives none of the faults.
    oldest: str
    working: str
    faults: Sequence[Finding]


class Floors(NamedTuple):
    too_low: Sequence[LowFloor] = ()
    # Errors of the oldest versions that could not be traced to a range.
    untraced: Sequence[Finding] = ()


@dataclass(eq=False)
class Context(Analysis):
    options: Options
    # The solver's explanation if the dependencies have no solution; "" if they have one.
    unsolvable: str | None = None
    runtime: Mapping[str, StepResult] = field(default_factory=dict)
    # Only `doctor` knows it.
    machine: Machine | None = None
    # The names of the packages that this run holds to the same demands.
    checked_alike: frozenset[str] = frozenset()
    # The packages of the same source that get reports of their own.
    checked_beside: frozenset[Package] = frozenset()
    # Those of these reports that are finished.
    reported: tuple[SubjectReport, ...] = ()
    # It is installed, but whoever checks it can change its recipe.
    is_for_packager: bool = False
    # What its dependencies were solved with.
    providers: Providers = field(default_factory=Providers)
    # With --resolution lowest, if the oldest versions were tried.
    floors: Floors | None = None

    @property
    def has_run(self) -> bool:
        return any(step.status in ("passed", "failed") for step in self.runtime.values())

    @property
    def expects_another_platform(self) -> bool:
        expected = self.options.expected_platform
        return bool(expected) and not any(gpu.is_named(expected) for gpu in self.subject.platforms)

    @property
    def ecosystem(self) -> Ecosystem:
        return ecosystems()[self.subject.ecosystem]

    def is_packaged(self, *paths: str) -> bool:
        """Whether a file, under any of its names, came with the packages and not the machine."""
        return any(self.ecosystem.isolates(path) or self.environment.owner(path) for path in paths)


class Examined(NamedTuple):
    """What a check looked at. A rule passes only on this, and a count of zero is no pass."""

    number: int
    noun: str


class CannotTell(NamedTuple):
    reason: str
    # Where every target of its kind gets this answer: what would settle it, such as an option.
    without: str | None = None


NEEDS_DEPENDENCIES = CannotTell("needs --deep, or an installed environment", "--deep")
NEEDS_PAYLOAD = CannotTell("--quick does not read the payload", "the payload, which --quick skips")


NEEDS_BUILDING = CannotTell("needs the built package", "the built package")


class DoesNotApply(NamedTuple):
    pass


class NoParameters(NamedTuple):
    pass


Answer = Hit | Examined | CannotTell | DoesNotApply
Results = Iterator[Answer]
# What a check reads, which decides when it can run. A "payload" need not hold any binary.
Reads = Literal["metadata", "payload", "binaries", "runtime", "machine", "configuration"]
P = TypeVar("P")
Run = Callable[[Context, P], Results]
Queries = Callable[[P], tuple[SymbolQuery, ...]]


class Check(NamedTuple):
    run: Run[Any]
    parameters: type
    reads: Reads
    symbols: Queries[Any] | None


_CHECKS: dict[str, Check] = {}


def check(
    name: str, parameters: type[P], reads: Reads, symbols: Queries[P] | None = None
) -> Callable[[Run[P]], Run[P]]:
    """`parameters` is the record for a rule's `with`; `symbols` says what to read from .symtab."""

    def register(function: Run[P]) -> Run[P]:
        _CHECKS[name] = Check(function, parameters, reads, symbols)
        return function

    return register


@cache
def all_checks() -> Mapping[str, Check]:
    """The general ones, and those in each folder's `checks` module or package."""
    for checks in (importlib.import_module("recipe_lint.checks"), *import_from_each("checks")):
        for module in pkgutil.iter_modules(getattr(checks, "__path__", [])):
            importlib.import_module(f"{checks.__name__}.{module.name}")
    return _CHECKS
