"""The load step for any package. A framework's steps add their own tasks to it."""

import os
import platform
import posixpath
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

from recipe_lint.checks.base import Context
from recipe_lint.frameworks.generic import causes, modules, tiny_elf
from recipe_lint.frameworks.generic.plans import Opening, Openings
from recipe_lint.frameworks.interface import framework_of
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Failure, StepResult, TaskResult
from recipe_lint.runtime.launcher import MOST_HANGS, ProbeRun
from recipe_lint.runtime.steps import NO_PYTHON, Steps
from recipe_lint.support.text import listing

_STUB = "a stub made for this run"


class PackageSteps(Steps):
    # The package of a framework's probe, which has the modules `load`, `compile` and `device`.
    probe: ClassVar[str] = "frameworks.generic.probe"

    # Why it has no compile step, where its probe has no such module.
    cannot_compile: ClassVar[str | None] = None

    def own_plan(self) -> dict[str, Any]:
        """What a framework's probe is told besides."""
        return {}

    def opens_itself(self, path: str) -> bool:
        """Whether only the framework's own tasks can open this library as it has to be."""
        return False

    def covered_by(self, tasks: Sequence[TaskResult]) -> Iterator[str]:
        """What the load step has shown, should it pass."""
        imports = [task.name.partition(":")[2] for task in tasks if task.name.startswith("import:")]
        yield from [f"imported {listing(imports, 2)}"] if imports else ()
        opened = {
            path for task in tasks for path in task.mapped
        } & self.target.subject.binaries.keys()
        yield f"loaded {len(opened)} of its libraries and extensions"
        yield from dict.fromkeys(task.data["shown"] for task in tasks if "shown" in task.data)

    def load(self) -> StepResult:
        if not self._names and not self._openings:
            return StepResult("skipped", "it has no module to import and no library to open")
        if self._names and not self.launcher.python:
            return NO_PYTHON
        run = self._in_python() if self._names else self._in_programs()
        excuses = {task.name: why for task in run.tasks if (why := self._excuse(task))}
        tasks = tuple(task for task in run.tasks if task.name not in excuses)
        covered = list(self.covered_by(tasks))
        stubs = [name for name, path in self._stubs.items() if path in run.mapped]
        covered += [f"{listing(stubs)}: {_STUB}"] if stubs else ()
        if optional := [posixpath.basename(p) for p in self._plan.optional if p not in run.mapped]:
            covered.append(f"optional, and not opened: {listing(optional)}")
        result = self.judge(run._replace(tasks=tasks), "; ".join(covered))
        result = result._replace(origins={**result.origins, **dict.fromkeys(stubs, _STUB)})
        left_out = causes.left_out(excuses)
        if result.status == "passed" and not tasks:
            return StepResult("skipped", left_out)
        if result.status == "passed" and self._names and f"import:{self._names[0]}" in excuses:
            return result._replace(status="inconclusive", detail=left_out)
        return result._replace(left_out="; ".join(filter(None, (result.left_out, left_out))))

    def failures(self, tasks: Sequence[TaskResult]) -> list[Failure]:
        accessories = {f"open:{each.path}" for each in self._openings if each.is_accessory}
        guessed = {f"import:{name}" for name in self._names[1:] if name not in self._declared}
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

    def run_on_gpus(self) -> StepResult:
        if not self.target.source.in_site("numpy"):
            return StepResult("skipped", "the target has no NumPy to compare results with")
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
        """The subject is the framework itself, and not only its C libraries or an extension."""
        return not set(framework_of(self.target.subject).modules).isdisjoint(self._top_level)

    def _unless_framework(self, what: str) -> StepResult | None:
        name = self.target.subject.packages[0].name
        return (
            None if self.is_framework else StepResult("skipped", f"{name} has no probe to {what}")
        )

    def _in_python(self) -> ProbeRun:
        first = [*framework_of(self.target.subject).modules, self._names[0]]
        extensions = (each for each in self.target.subject.binaries.values() if each.is_extension)
        plan = {
            "stubs_for_import": self._stub_files(
                [n for x in extensions for n in self._plan.drivers_of(x.path)]
            ),
            "openings": [
                each._asdict() | {"stubs": self._stub_files(each.drivers)}
                for each in self._openings
            ],
            "stubs": list(self._stubs.values()),
            "is_framework": self.is_framework,
            "uses_gpu": self.target.subject.uses_gpu,
        }
        run = self.run_probe(
            "load", **plan, main=list(dict.fromkeys(first)), imports=self._names[1:]
        )
        last = run.tasks[-1]
        if last.name != f"import:{self._names[0]}" or not causes.hides_its_cause(last):
            return run
        # Python code often swallows the loader's error, and fails on what follows from it.
        plan |= {"main": first[:-1], "imports": []}
        more = self.launcher.run(f"{PackageSteps.probe}.load", plan, self.variables)
        return ProbeRun(
            (*run.tasks, *(t for t in more.tasks if t.name.startswith("open:"))), run.output
        )

    def _in_programs(self) -> ProbeRun:
        """Each library is linked by a program of its own, with the run path that programs have."""
        source, cpu = self.target.source, self._cpu
        if not cpu:
            return ProbeRun(
                (TaskResult("program", "not tried", "none can be made for this CPU"),), ""
            )
        libc = next((x.path for x in self.target.graph.lookups() if x.name == "libc.so.6"), None)
        loader = posixpath.join(posixpath.dirname(libc or ""), posixpath.basename(cpu.loader))
        loader = loader if source.is_hermetic and os.path.isabs(loader) else cpu.loader
        rpath = [] if source.is_hermetic else [f"{source.prefix}/lib"]
        tasks: list[TaskResult] = []
        for each in self._openings:
            if sum(task.outcome == "hang" for task in tasks) < MOST_HANGS:
                libraries = [*self._stub_files(each.drivers), each.path, *each.before]
                program = self.launcher.put(
                    "program", tiny_elf.linking_program(cpu, libraries, rpath)
                )
                variables = {**self.variables, "LD_BIND_NOW": "1"}
                tasks.append(self.launcher.start(f"open:{each.path}", [loader, program], variables))
        return ProbeRun(tuple(tasks), "")

    def _excuse(self, task: TaskResult) -> str | None:
        kind, _, name = task.name.partition(":")
        if not task.failed or kind not in ("import", "open"):
            return None
        needs_others = any(each.needs_others for each in self._openings if each.path == name)
        is_secondary = kind == "import" and name in self._names[1:]
        return causes.excuse(task, self.target, needs_others, is_secondary)

    @cached_property
    def _declared(self) -> list[str]:
        return modules.declared_imports(self.target.subject)

    @cached_property
    def _top_level(self) -> list[str]:
        return modules.top_level_names(self.target.subject)

    @cached_property
    def _names(self) -> list[str]:
        """What is imported. The first is the one that its users cannot do without."""
        subject = self.target.subject
        own = [name for name in framework_of(subject).modules if name in self._top_level]
        # Other top-level packages are often scripts or add-ons, unless they hold binaries.
        holders = [
            f"{modules.package_of(b.opened_as, subject)}." for b in subject.binaries.values()
        ]
        others = (n for n in self._top_level if any(each.startswith(f"{n}.") for each in holders))
        # A library that only brings some scripts along has no Python to import them.
        guessed = (
            [*self._top_level[:1], *others] if self.launcher.python or subject.has_extension else []
        )
        return list(dict.fromkeys([*own, *(self._declared or guessed)]))

    @cached_property
    def _plan(self) -> Openings:
        assert isinstance(self.target, Context)
        return Openings(self.target)

    @cached_property
    def _openings(self) -> list[Opening]:
        return [each for each in self._plan.all if not self.opens_itself(each.path)]

    @property
    def _cpu(self) -> tiny_elf.Cpu | None:
        return tiny_elf.CPUS.get(platform.machine())

    @cached_property
    def _stubs(self) -> dict[str, str]:
        """By soname: the file of a stub, for each part of the driver that is linked."""
        stubs = {}
        for name in sorted({name for each in self._plan.all for name in each.drivers}):
            library, functions = (
                self.target.catalog.gpu_library(name),
                self._plan.functions_of(name),
            )
            if self._cpu and library and functions is not None and "/" not in name:
                content = tiny_elf.stub_library(self._cpu, name, functions, library.stub_status)
                stubs[name] = self.launcher.put(name, content)
        return stubs

    def _stub_files(self, names: Sequence[str]) -> list[str]:
        return [path for name, path in self._stubs.items() if name in names]


STEPS = PackageSteps
