"""The runtime stage's steps, as far as they are the same for every framework."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, cast

from recipe_lint.checks.base import Context
from recipe_lint.frameworks.interface import Framework
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Failure, StepResult, TaskResult
from recipe_lint.runtime.host import Harm
from recipe_lint.runtime.launcher import Launcher, ProbeRun
from recipe_lint.steps import causes
from recipe_lint.support.text import listing, plural
from recipe_lint.vendors.interface import vendors

NO_PYTHON = StepResult("inconclusive", "the target has no Python that can be run")
# Each hang costs the time limit. This is enough for every operation on two bad pairs of GPUs.
_MOST_HANGS_IN_PAIRS = 7
_SCRATCH = re.compile(r"/[^\s'\"]*recipe-lint-\w+/(?:home/)?(?:tempfile-[\w.-]+)?")
# How Landlock's refusals read: for a file, a signal, a move or a hard link, and in SQLite's words.
_REFUSAL = re.compile(
    "Permission denied|Operation not permitted|Invalid cross-device link"
    "|unable to open database file|readonly database"
)
_WITHOUT_SANDBOX = "if you trust the package, try --no-sandbox"


@dataclass(frozen=True)
class Steps(ABC):
    """A framework's subclass runs its probe, and hands each run to `judge`."""

    target: Context
    launcher: Launcher
    variables: Mapping[str, str]

    @abstractmethod
    def load(self) -> StepResult: ...

    def compile_for(self, gpus: Sequence[GpuArch]) -> StepResult:
        return StepResult("skipped", "its probe cannot compile without a GPU")

    @property
    def is_framework(self) -> bool:
        """The subject is the framework itself, and not only its C libraries or an extension."""
        return True

    def own_modules(self) -> list[str]:
        """Of an extension: what its users import."""
        return []

    def why_no_init(self) -> str | None:
        """A subclass that has `first_use` gives None, unless something is in its way."""
        return "its probe has no init step"

    def first_use(self, imports: Sequence[str]) -> ProbeRun:
        """The run of the init step, which imports these modules first."""
        raise NotImplementedError

    def run_on_gpus(self) -> StepResult:
        return StepResult("skipped", "its probe has nothing to run on a GPU")

    def failures(self, tasks: Sequence[TaskResult]) -> list[Failure]:
        """A subclass may know the causes behind its framework's errors."""
        catalog = self.target.catalog
        return [
            causes.with_loader_cause(causes.failure_of(t, t.name), t, catalog)
            for t in tasks
            if t.failed
        ]

    def tool_origins(self, run: ProbeRun) -> dict[str, str]:
        """By name: the real path of each tool that the run used."""
        used = (each for task in run.tasks for each in task.data.get("tools", {}).items())
        return {name: os.path.realpath(path) for name, path in used}

    @property
    def device_plan(self) -> dict[str, Any]:
        """`doctor` also tries each pair of GPUs."""
        in_pairs = {"collective_per_pair": True, "most_hangs": _MOST_HANGS_IN_PAIRS}
        return {"on_gpus": True} | (in_pairs if self.target.environment.includes_machine else {})

    def judge_on_gpus(self, run: ProbeRun) -> StepResult:
        devices = [kind for task in run.tasks for kind in task.data.get("devices", ())]
        return self.judge(run, f"on {plural(len(devices), 'GPU')}: {listing(devices)}")

    def refused_setting(self, result: StepResult) -> Harm | None:
        """A variable of the user's whose value kept the step from running at all."""
        return None

    def compile(self, asked: Sequence[GpuArch]) -> StepResult:
        """For the oldest and the newest GPU that the build has code for, and those asked for.

        `doctor` asks for this machine's, and then no other matters.
        """
        vendor = vendors()[self.target.subject.gpu]
        built = self.built_gpus or [vendor.common_gpu]
        gpus = {arch.gpu for arch in asked if vendor.parse_arch(str(arch))}
        if not (gpus and self.target.environment.includes_machine):
            gpus |= {min(built), max(built)}
        return self._unless_for_gpu() or self.compile_for(sorted(gpus))

    @property
    def built_gpus(self) -> list[GpuArch]:
        subject = self.target.subject
        built = (arch.gpu for backend in subject.backends for arch in backend.facts.gpu_archs)
        return [gpu for gpu in built if vendors()[subject.gpu].parse_arch(str(gpu))]

    @cached_property
    def why_no_gpu(self) -> StepResult | None:
        subject = self.target.subject
        return vendors()[subject.gpu].why_no_gpu(subject, self.launcher, self.variables)

    def device(self) -> StepResult:
        obstacle = self._unless_for_gpu() or self.why_no_gpu
        if obstacle and obstacle.status == "inconclusive" and self.launcher.sandbox:
            obstacle = obstacle._replace(detail=f"{obstacle.detail}; {_WITHOUT_SANDBOX}")
        return self.without_machine_faults(obstacle or self.run_on_gpus())

    def without_machine_faults(self, result: StepResult) -> StepResult:
        """The machine may still fail a step that its driver has let begin."""
        vendor = vendors()[self.target.subject.gpu]
        faults = {
            task.name: why
            for task in result.tasks
            if task.failed and (why := vendor.machine_fault(task.error + task.output * task.died))
        }
        rest = tuple(f for f in result.failures if not f.tasks or not faults.keys() >= set(f.tasks))
        if len(rest) == len(result.failures) or rest:
            return result._replace(failures=rest)
        detail = f"{next(iter(faults.values()))} ({result.failures[0].summary})"
        return result._replace(status="inconclusive", detail=detail, failures=())

    def _unless_for_gpu(self) -> StepResult | None:
        subject = self.target.subject
        skipped = StepResult("skipped", f"this is not a {subject.gpu.name} build")
        return None if subject.uses_gpu else skipped

    def judge(self, run: ProbeRun, covered: str) -> StepResult:
        """`covered` says what the step has shown, should it pass."""
        target, subject = self.target, self.target.subject
        origins = causes.library_origins(run, target) | self.tool_origins(run)
        found = causes.merged(
            [*causes.from_the_machine(origins, target), *self.failures(run.tasks)]
        )
        found = [self._as_shown(failure) for failure in found]
        # What the packages leave to the machine may come from there, and is not their fault.
        beyond = target.environment.left_to_unknown_machine
        outside = (name for name, path in origins.items() if not target.source.tree.covers(path))
        taken = sorted(name for name in outside if target.catalog.library_key(name) in beyond)
        taken = [name for name in taken if not target.catalog.is_driver(name)]
        # An absent library explains an error, but only one that was used explains a wrong number.
        wrong = {task.name for task in run.tasks if task.outcome in ("wrong", "zeros")}
        used = set(map(target.catalog.library_key, taken))
        left_to_machine = [
            each
            for each in found
            if (used if wrong.intersection(each.tasks) else beyond) & set(each.about)
        ]
        found = [failure for failure in found if failure not in left_to_machine]
        refused = [each for each in found if self.launcher.sandbox and _is_refusal(each)]
        found = [failure for failure in found if failure not in refused]
        shown = {name: subject.source.show(path) for name, path in origins.items()}
        result = StepResult("inconclusive", "", tuple(found), shown, tasks=run.tasks)
        if any(
            failure.kind not in ("several-gpus", "accessory", "on-condition") for failure in found
        ):
            return result._replace(status="failed")
        if refused:
            why = f"the sandbox may have stopped it ({refused[0].summary})"
            return result._replace(detail=f"{why}; {_WITHOUT_SANDBOX}")
        if left_to_machine:
            why = f"takes {subject.gpu.name} from the machine ({left_to_machine[0].summary})"
            detail = f"this install {why}; `recipe-lint doctor` judges the two together"
            return result._replace(detail=detail)
        if unknown := next((task for task in run.tasks if task.outcome == "not tried"), None):
            api = f"this {subject.packages[0].name}'s API"
            return result._replace(detail=f"the probe does not know {api} ({unknown.error})")
        note = f"it took {listing(taken)} from this machine, as this install means to"
        return result._replace(status="passed", detail=covered, left_out=note if taken else "")

    def _as_shown(self, failure: Failure) -> Failure:
        """Temporary folders are gone when the report is read, and would make each one differ."""
        source = self.target.source

        def shown(text: str) -> str:
            return _SCRATCH.sub("$TMPDIR/", source.show_within(text))

        return failure._replace(
            summary=shown(failure.summary),
            evidence=tuple(map(shown, failure.evidence)),
            file=failure.file and source.show(failure.file),
        )


def _is_refusal(failure: Failure) -> bool:
    return any(map(_REFUSAL.search, failure.evidence))


def steps_of(framework: Framework) -> type[Steps]:
    """Its module `steps` has them as `STEPS`. Most runs never need to import that."""
    module = import_module(f"{type(framework).__module__.rpartition('.')[0]}.steps")
    return cast(type[Steps], module.STEPS)
