"""What a check is given, what it may answer, and how it is registered."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, NamedTuple

from recipe_lint.ecosystems.interface import Providers, ecosystems
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.binary import SymbolQuery
from recipe_lint.model.machine import Machine
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.report import CannotTell, Finding, Hit, Remark, StepResult, SubjectReport
from recipe_lint.model.requirement import Requirement
from recipe_lint.model.source import Source
from recipe_lint.runtime.host import Host
from recipe_lint.support.registry import import_from_each
from recipe_lint.vendors.interface import vendors
from recipe_lint.verdicts.judging import Verdicts, judge_absences

# In `Hit.about`: it explains every finding of the rules that its own rule names. At run time it
# means the reverse: any other error explains it.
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


@dataclass(frozen=True, eq=False)
class Context(Analysis):
    """All that a check may read. Each step of the pipeline returns a copy with its own result."""

    verdicts: Verdicts
    options: Options
    # The solver's explanation if the dependencies have no solution; "" if they have one.
    unsolvable: str | None = None
    # Which has none: "run" or, for a recipe, also "build" or "host".
    unsolved_environment: str = "run"
    runtime: Mapping[str, StepResult] = field(default_factory=dict)
    # What `doctor` has observed of this computer.
    host: Host | None = None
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
    def machine(self) -> Machine:
        return machine_for(self.source, self.options)

    @property
    def has_run(self) -> bool:
        return any(step.status in ("passed", "failed") for step in self.runtime.values())

    @property
    def expects_another_platform(self) -> bool:
        expected = self.options.expected_platform
        return bool(expected) and not any(gpu.is_named(expected) for gpu in self.subject.platforms)

    def is_packaged(self, *paths: str) -> bool:
        """Whether a file, under any of its names, came with the packages and not the machine."""
        reader = ecosystems()[self.subject.ecosystem].reader
        return any(reader.isolates(path) or self.environment.owner(path) for path in paths)

    def with_runtime(
        self, runtime: Mapping[str, StepResult], ran_in: Source | None = None
    ) -> "Context":
        """`ran_in` is where an archive was installed for the run."""
        tasks = (task for step in runtime.values() for task in step.tasks if task.outcome == "ok")
        place, tree = ran_in or self.source, self.source.tree
        mapped = {path for task in tasks for path in task.mapped}
        loaded = {place.site_relative(path) for path in mapped if place.tree.covers(path)}

        def was_loaded(path: str) -> bool:
            found = tree.find(path)
            return bool(found and self.source.site_relative(found.path) in loaded)

        verdicts = self.verdicts.after_run(was_loaded, self.environment.copies)
        return replace(self, runtime=runtime, verdicts=verdicts)


def machine_for(source: Source, options: Options) -> Machine:
    """The target's own, completed by the description. An image brings its own glibc."""
    vendor = next(iter(vendors().values()))
    return source.machine._replace(
        glibc=source.machine.glibc or options.glibc,
        gpus=options.gpu_archs,
        driver=options.driver,
        driver_runs=vendor.newest_run_by(options.driver) if options.driver else (),
    )


def make_context(analysis: Analysis, options: Options, **more: Any) -> Context:
    return Context(**vars(analysis), verdicts=judge_absences(analysis), options=options, **more)


class Examined(NamedTuple):
    """What a check looked at. A rule passes only on this, and a count of zero is no pass."""

    number: int
    noun: str


NEEDS_DEPENDENCIES = CannotTell("needs --deep, or an installed environment", "--deep")
NEEDS_PAYLOAD = CannotTell("--quick does not read the payload", "the payload")


NEEDS_BUILDING = CannotTell("needs the built package", "the built package")


class DoesNotApply(NamedTuple):
    pass


class NoParameters(NamedTuple):
    pass


Answer = Hit | Remark | Examined | CannotTell | DoesNotApply
Results = Iterator[Answer]
# What a check reads, which decides when it can run. A "payload" need not hold any binary.
Reads = Literal["metadata", "payload", "binaries", "runtime", "machine", "configuration"]
Run = Callable[..., Results]
Queries = Callable[[Any], tuple[SymbolQuery, ...]]


class Check(NamedTuple):
    function: Run
    parameters: type
    reads: Reads
    symbols: Queries | None

    def run(self, context: Context, parameters: Any) -> Results:
        is_bare = self.parameters is NoParameters
        return self.function(context) if is_bare else self.function(context, parameters)


_CHECKS: dict[str, Check] = {}


def check(name: str, reads: Reads, symbols: Queries | None = None) -> Callable[[Run], Run]:
    """A check's second argument, if it has one, is the record for a rule's `with`.

    `symbols` says what to read from .symtab.
    """

    def register(function: Run) -> Run:
        _, *others = inspect.signature(function).parameters.values()
        parameters = others[0].annotation if others else NoParameters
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
