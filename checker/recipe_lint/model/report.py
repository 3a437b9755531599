"""The result of a check. docs/reports.md describes it as JSON."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal, NamedTuple

from recipe_lint.model.rule import SEVERITIES, FaultPlace, Rule, Severity
from recipe_lint.support.groups import grouped

Status = Literal["passed", "failed", "skipped", "inconclusive", "not-run"]
STEPS = ("load", "compile", "init", "device")
KindOfGpu = Literal["real", "simulated"]
TaskOutcome = Literal["ok", "zeros", "wrong", "hang", "crash", "error", "not tried"]
Outcome = Literal["passed", "failed", "not-applicable", "unchecked", "waived"]
DECIDED: tuple[Outcome, ...] = ("passed", "failed", "waived")
# What would settle a rule that is unchecked for every target of its kind.
Settler = Literal[
    "--solve",
    "--deep",
    "--runtime",
    "--recipe",
    "--gpu-arch",
    "a solution",
    "the built package",
    "the payload",
    "an installed environment",
]

# The label of the remarks on the oldest machine that would do.
AT_LEAST = "at least"
NOTHING_CHECKED = "nothing to check: no rule could be decided for any target"


class TaskResult(NamedTuple):
    """One task of a probe."""

    name: str
    # "not tried": the probe does not know this API. "zeros" and "wrong" are wrong results.
    outcome: TaskOutcome
    error: str = ""
    # The name of the exception's class, for "error".
    exception: str = ""
    # Files and folders of the modules that it implicates, likeliest first, or one that is absent.
    suspects: Sequence[str] = ()
    absent_module: str | None = None
    data: Mapping[str, Any] = {}
    # What it printed. The first task of a process also has the output of starting up.
    output: str = ""
    # The shared libraries that were mapped afterwards, by real path.
    mapped: frozenset[str] = frozenset()
    # For a crash or a hang: the library that the loader was initialising.
    constructor: str | None = None

    @property
    def died(self) -> bool:
        return self.outcome in ("hang", "crash")

    @property
    def failed(self) -> bool:
        return self.outcome not in ("ok", "not tried")


FailureKind = Literal[
    "default",
    "cpu",
    "several-gpus",
    "accessory",
    "on-condition",
    "from-host",
    "dependency",
    "tool",
    "no-code",
    "old-driver",
    "no-backend",
    "activation",
]


class Failure(NamedTuple):
    summary: str
    # The libraries, tools or symbols at fault, by which it is matched with static findings.
    about: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    # The case of the rule that reports it.
    kind: FailureKind = "default"
    file: str | None = None
    # The probe's tasks that failed for this cause, such as "copy:0,1".
    tasks: tuple[str, ...] = ()
    # For the placeholders of that case.
    values: Mapping[str, str] = {}
    fault_in: FaultPlace | None = None


class StepResult(NamedTuple):
    status: Status
    # Why it was skipped or inconclusive, or what it covered.
    detail: str = ""
    failures: tuple[Failure, ...] = ()
    # Where each library and tool really came from.
    origins: Mapping[str, str] = {}
    # What a step that ran had to leave out.
    left_out: str = ""
    tasks: tuple[TaskResult, ...] = ()
    # What the init step ran on.
    gpu: KindOfGpu | None = None


def all_steps(status: Status, detail: str) -> dict[str, StepResult]:
    return dict.fromkeys(STEPS, StepResult(status, detail))


class Remark(NamedTuple):
    """A fact that a check has worked out, and that is no fault."""

    label: str
    text: str


class RecipeLine(NamedTuple):
    # The path within the recipe folder.
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    file: str | None
    evidence: tuple[str, ...]
    fix: str
    recipe: RecipeLine | None = None
    # The libraries, tools or symbols at fault. Findings with one in common have one cause.
    about: tuple[str, ...] = ()
    # Set where `file` is one of the user's own, such as the configuration, and not the package's.
    line: int | None = None
    # For `doctor`: where the fault lies, if the check can tell.
    fault_in: FaultPlace | None = None
    # Every file that has this fault. `file` is the first.
    files: tuple[str, ...] = ()
    # The dependencies that would mend it, as the package's metadata spells them.
    adds: tuple[str, ...] = ()
    # The case of its rule that gave it its words.
    case: str = "default"
    # The package cannot even be installed or imported. Such a finding is told first.
    stops_import: bool = False


class Waived(NamedTuple):
    """A finding that is shown, but does not count."""

    finding: Finding
    reason: str
    expires: date | None = None


class Unchecked(NamedTuple):
    rule: str
    reason: str


class LeftOut(NamedTuple):
    """A file, a folder or a package that was not checked."""

    name: str
    reason: str


class Undecided(NamedTuple):
    """Something that the user demanded, and why it could be neither confirmed nor refuted."""

    demand: str
    reason: str

    def __str__(self) -> str:
        return f"{self.demand} cannot be decided: {self.reason}"


class Needed(NamedTuple):
    name: str
    kind: Literal["library", "tool"]
    # The package that has it, if one was found.
    provider: str | None
    # It is expected from the user's machine, as the driver is.
    from_machine: bool
    # It is known to be absent, and not merely optional or out of sight.
    is_missing: bool


class GpuSupport(NamedTuple):
    """What a build has for a GPU, and what it needs to use one."""

    version: str | None
    backends: tuple[str, ...]
    architectures: tuple[str, ...]
    needs: tuple[Needed, ...]


@dataclass(frozen=True)
class SubjectReport:
    target: str
    stages: Mapping[str, Status]
    findings: tuple[Finding, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    # Name and version of each package that was checked.
    packages: tuple[tuple[str, str], ...] = ()
    # Why it counts as a build for `gpu_platform`.
    cuda_evidence: tuple[str, ...] = ()
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    # By stage: what it covered, or why it did not run.
    details: Mapping[str, str] = field(default_factory=dict)
    # By runtime step: where each library and tool really came from.
    origins: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Why it could not be checked.
    error: str | None = None
    waived: tuple[Waived, ...] = ()
    # The places in the configuration's list of the waivers that matched something.
    used_waivers: frozenset[int] = frozenset()
    gpu_platform: str = ""
    gpu: GpuSupport | None = None
    # By rule: what it looked at.
    examined: Mapping[str, str] = field(default_factory=dict)
    # The reasons in `unchecked` that every such target has, each with what would settle it.
    standing: Mapping[str, Settler] = field(default_factory=dict)
    undecided: tuple[Undecided, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    # No rule was decided, although the subject is not one that we leave alone on purpose.
    decided_nothing: bool = False
    # For an output of a recipe: the recipe's file, and the variant's name.
    recipe_file: str | None = None
    variant: str | None = None
    init_gpu: KindOfGpu | None = None
    remarks: tuple[Remark, ...] = ()
    # With --baseline: the findings that it has too, and those of its own that are mended.
    known: tuple[Waived, ...] = ()
    gone: tuple[Finding, ...] = ()

    @classmethod
    def failure(cls, target: str, error: str) -> "SubjectReport":
        return cls(target, stages("inconclusive"), error=error)

    @classmethod
    def skipped(cls, target: str, reason: str) -> "SubjectReport":
        """A target to which no rule applies."""
        return cls(target, stages("skipped"), details={"static": reason}, decided_nothing=True)

    @property
    def was_skipped(self) -> bool:
        return set(self.stages.values()) <= {"skipped", "not-run"} and not self.findings

    @property
    def excused(self) -> list[tuple[str, Waived]]:
        """The findings that do not count, each after the word for why."""
        return [*(("waived", x) for x in self.waived), *(("known", x) for x in self.known)]

    @property
    def unchecked_by_reason(self) -> dict[str, list[str]]:
        groups = grouped(self.unchecked, lambda each: each.reason)
        return {reason: [each.rule for each in group] for reason, group in groups.items()}

    def exit_code(self, fail_on: Severity | None = None) -> int:
        if self.error:
            return 2
        has_error = any(finding.severity == "error" for finding in self.findings)
        if (self.undecided or "inconclusive" in self.stages.values()) and not has_error:
            return 2
        return int(any(fails(finding, fail_on) for finding in self.findings))


def fails(finding: Finding, fail_on: Severity | None) -> bool:
    return SEVERITIES.index(finding.severity) <= SEVERITIES.index(fail_on or "error")


def by_severity(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), not f.stops_import)))


def stages(static: Status) -> dict[str, Status]:
    return {"static": static} | dict.fromkeys(STEPS, "not-run")


@dataclass(frozen=True)
class Report:
    """One report for each subject, in the order of the targets."""

    reports: tuple[SubjectReport, ...]
    fail_on: Severity | None = None
    # The rules that were selected, by id.
    rules: Mapping[str, Rule] = field(default_factory=dict, compare=False, repr=False)
    # The configuration file that was obeyed, and those inside a target, which were not.
    configuration: str | None = None
    ignored_configurations: tuple[str, ...] = ()
    # What the search of a folder passed over.
    left_out: tuple[LeftOut, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for report in self.reports for finding in report.findings)

    @property
    def checked_nothing(self) -> bool:
        return all(report.decided_nothing for report in self.reports)

    @property
    def exit_code(self) -> int:
        if self.checked_nothing:
            return 2
        return max(report.exit_code(self.fail_on) for report in self.reports)


class Hit(NamedTuple):
    """One cause. The rule's YAML turns it into a finding."""

    # For the placeholders in the message and the fix.
    values: Mapping[str, object]
    # A path in the source's tree.
    file: str | None = None
    evidence: tuple[str, ...] = ()
    case: str = "default"
    about: tuple[str, ...] = ()
    recipe: RecipeLine | None = None
    fault_in: FaultPlace | None = None
    # Where several files have this fault: all of them. A waiver has to name each.
    files: Sequence[str] = ()
    adds: tuple[str, ...] = ()
    # A case whose fix and recipe line take the place of those of `case`.
    fix_case: str | None = None
    # What the table of verdicts gives it. The rule's own severity stays the upper bound.
    severity: Severity | None = None
    # The file that should not have been found. In an image, its layer is named.
    intruder: str | None = None
    # It shows only once a feature is used, even if its rule's other findings stop the import.
    shows_later: bool = False


class CannotTell(NamedTuple):
    reason: str
    # Where every target of its kind gets this answer: what would settle it, such as an option.
    without: Settler | None = None
