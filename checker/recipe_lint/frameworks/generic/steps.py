"""The load step for any package. A framework's steps add their own tasks to it."""

import importlib.util
import posixpath
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

from recipe_lint.frameworks.generic import causes, modules
from recipe_lint.frameworks.generic.driver_stubs import DriverStubs
from recipe_lint.frameworks.generic.plans import Opening, Openings
from recipe_lint.frameworks.generic.programs import link_each
from recipe_lint.frameworks.interface import framework_of
from recipe_lint.linking.modules import top_level_names
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Failure, StepResult, TaskResult
from recipe_lint.runtime.launcher import ProbeRun
from recipe_lint.steps.base import NO_PYTHON, Steps
from recipe_lint.steps.causes import unopened_library
from recipe_lint.support.text import listing

_STUB = "a stub made for this run"


class PackageSteps(Steps):
    # The package of a framework's probe, which has a module for each step.
    probe: ClassVar[str] = "frameworks.generic.probe"
    # Why it has no compile step, where its probe has no such module.
    cannot_compile: ClassVar[str | None] = None

    def own_plan(self) -> dict[str, Any]:
        """What a framework's probe is told besides."""
        return {}

    def opens_itself(self, path: str) -> bool:
        """Whether only the framework's own tasks can open this library as it has to be."""
        return False

    def load(self) -> StepResult:
        imports = self._imports
        if not imports.main and not self._openings:
            return StepResult("skipped", "it has no module to import and no library to open")
        binaries = self.target.subject.binaries.values()
        needs_python = imports.main or any(
            each.is_in_site and each.facts.symbols.starts_module for each in binaries
        )
        if needs_python and not self.launcher.python:
            return NO_PYTHON
        run = self._in_python() if needs_python else self._in_programs()
        excuses = {task.name: why for task in run.tasks if (why := self._excuse(task, run))}
        run = run._replace(tasks=tuple(task for task in run.tasks if task.name not in excuses))
        result, left_out = (
            self.judge(run, "; ".join(self._covered_by(run))),
            causes.left_out(excuses),
        )
        if result.status == "passed" and not run.tasks:
            return StepResult("skipped", left_out)
        if result.status == "passed" and any(f"import:{name}" in excuses for name in imports.main):
            return result._replace(status="inconclusive", detail=left_out)
        return result._replace(
            origins={**result.origins, **dict.fromkeys(self._stubs.bound_in(run), _STUB)},
            left_out="; ".join(filter(None, (result.left_out, left_out))),
        )

    def failures(self, tasks: Sequence[TaskResult]) -> list[Failure]:
        accessories = {f"open:{each.path}" for each in self._openings if each.is_accessory}
        guessed = {f"import:{name}" for name in self._imports.guessed}
        # The package's code may prepare for an extension in ways that only that code knows.
        imported = {f"open:{each.path}" for each in self._openings if each.module}
        accessories |= {t.name for t in tasks if t.name in imported and causes.hides_its_cause(t)}
        lacking = {f"open:{each.path}": each.lacks[0] for each in self._openings if each.lacks}
        return causes.failures(tasks, self.target, accessories | guessed, lacking)

    def compile(self, asked: Sequence[GpuArch]) -> StepResult:
        return self._unless_framework("compile") or super().compile(asked)

    def device(self) -> StepResult:
        return self._unless_framework("run on a GPU") or super().device()

    def compile_for(self, gpus: Sequence[GpuArch]) -> StepResult:
        gpu = self.target.subject.gpu
        if self.cannot_compile or not gpu.is_default:
            return StepResult(
                "skipped", self.cannot_compile or f"its probe cannot compile for {gpu.name}"
            )
        run = self.run_probe("compile", archs=[int(gpu.version) for gpu in gpus])
        return self.judge(run, f"for {listing(map(str, gpus), 12)}")

    def own_modules(self) -> list[str]:
        return self._imports.main

    def why_no_init(self) -> str | None:
        has_module = importlib.util.find_spec(f"recipe_lint.{self.probe}.init")
        return None if has_module else super().why_no_init()

    def first_use(self, imports: Sequence[str]) -> ProbeRun:
        return self.run_probe("init", imports=imports)

    def run_on_gpus(self) -> StepResult:
        if not self.target.source.in_site("numpy"):
            return StepResult(
                "skipped", "the target has no NumPy to compare with; install it there"
            )
        return self.judge_on_gpus(self.run_probe("device", **self.device_plan))

    def needed_library(self, stem: str) -> str | None:
        """The path of a library that the subject needs, or its name where the model finds none."""
        lookups = (
            x for x in self.target.graph.lookups(needed_only=True) if stem_of(x.name) == stem
        )
        best = min(lookups, key=lambda lookup: lookup.failed, default=None)
        return (best.opened_as or best.name) if best else None

    def optional_libraries(self) -> list[str]:
        """The titles of the GPU libraries that are absent on purpose."""
        return self._plan.optional_libraries()

    def run_probe(self, step: str, **plan: Any) -> ProbeRun:
        return self.launcher.run(f"{self.probe}.{step}", self.own_plan() | plan, self.variables)

    @property
    def is_framework(self) -> bool:
        subject = self.target.subject
        names = top_level_names(subject.packages, subject.source)
        return not set(framework_of(subject).modules).isdisjoint(names)

    def _unless_framework(self, what: str) -> StepResult | None:
        name = self.target.subject.packages[0].name
        return (
            None if self.is_framework else StepResult("skipped", f"{name} has no probe to {what}")
        )

    def _covered_by(self, run: ProbeRun) -> Iterator[str]:
        """What the load step has shown, should it pass."""
        names = (task.name.partition(":") for task in run.tasks)
        if imported := [name for kind, _, name in names if kind == "import"]:
            yield f"imported {listing(imported, 2)}"
        loaded = run.mapped.intersection(self.target.subject.binaries)
        yield f"loaded {len(loaded)} of its libraries and extensions"
        yield from dict.fromkeys(task.data["shown"] for task in run.tasks if "shown" in task.data)
        if stubs := self._stubs.bound_in(run):
            yield f"{listing(stubs)}: {_STUB}"
        if optional := [path for path in self._plan.optional if path not in loaded]:
            yield f"optional, and not opened: {listing(map(posixpath.basename, optional))}"

    def _in_python(self) -> ProbeRun:
        subject, imports, stubs = self.target.subject, self._imports, self._stubs
        extensions = (each.path for each in subject.binaries.values() if each.is_extension)
        plan: dict[str, Any] = {
            "stubs": list(stubs.files.values()),
            "stubs_for_import": stubs.among(
                n for x in extensions for n in self._plan.drivers_of(x)
            ),
            "openings": [x._asdict() | {"stubs": stubs.among(x.drivers)} for x in self._openings],
            "is_framework": self.is_framework,
            "uses_gpu": subject.uses_gpu,
        }
        run = self.run_probe("load", **plan, main=imports.main, imports=imports.further)
        if unopened_library(run.tasks[-1]) in stubs.files:
            # Its code opens a library that links the driver.
            plan["stubs_for_import"] = plan["stubs"]
            run = self.run_probe("load", **plan, main=imports.main, imports=imports.further)
        last = run.tasks[-1]
        is_own_import = imports.main and last.name == f"import:{imports.main[-1]}"
        if not (is_own_import and causes.hides_its_cause(last)):
            return run
        # Python code often swallows the loader's error, and fails on what follows from it.
        # The import fails once more, for what it loads on the way, and not anew for each file.
        plan |= {"main": imports.main[:-1], "imports": imports.main[-1:]}
        for each in plan["openings"]:
            if f"{each['package']}.".startswith(f"{imports.main[-1]}."):
                each.update(package=None, module=None)
        more = self.launcher.run(f"{PackageSteps.probe}.load", plan, self.variables)
        opened = (task for task in more.tasks if task.name.startswith("open:"))
        return run._replace(tasks=(*run.tasks, *opened))

    def _in_programs(self) -> ProbeRun:
        links = {x.path: [*self._stubs.among(x.drivers), x.path] for x in self._openings}
        return link_each(links, self.target, self.launcher, self.variables)

    def _excuse(self, task: TaskResult, run: ProbeRun) -> str | None:
        """Why a failed task says nothing against the package."""
        if not task.failed:
            return None
        kind, _, name = task.name.partition(":")
        opening = next((each for each in self._openings if each.path == name), None)
        links_driver = opening.drivers if opening else self._stubs.files
        if links_driver and (symbol := self._stubs.lacked_by_real_driver(task)):
            return f"needs {symbol}, which this machine's driver lacks"
        if opening and task.died and self._plan.has_twin(opening, run.mapped):
            return "another build of it is loaded in its place"
        is_further = bool(opening) or (kind == "import" and name in self._imports.further)
        # One extension may import another that is optional.
        if opening and self._plan.lacks_on_purpose(absent := unopened_library(task)):
            return f"needs {absent}, which is optional and absent"
        return causes.excuse(task, self.target, bool(opening and opening.needs_others), is_further)

    @cached_property
    def _imports(self) -> modules.Imports:
        subject = self.target.subject
        return modules.imports_for(
            subject, framework_of(subject).modules, bool(self.launcher.python)
        )

    @cached_property
    def _plan(self) -> Openings:
        return Openings(self.target)

    @cached_property
    def _openings(self) -> list[Opening]:
        return [each for each in self._plan.all if not self.opens_itself(each.path)]

    @cached_property
    def _stubs(self) -> DriverStubs:
        names = {name for each in self._plan.all for name in each.drivers}
        return DriverStubs(sorted(names), self.target, self.launcher)


STEPS = PackageSteps
