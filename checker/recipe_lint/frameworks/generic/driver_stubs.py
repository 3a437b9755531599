"""Stubs of the driver's libraries, so that what links them can be bound on any machine."""

import re
from collections.abc import Iterable

from recipe_lint.frameworks.generic import tiny_elf
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import TaskResult
from recipe_lint.runtime.launcher import Launcher, ProbeRun


class DriverStubs:
    def __init__(self, sonames: Iterable[str], target: Analysis, launcher: Launcher) -> None:
        self._target, cpu = target, tiny_elf.this_cpu()
        # By soname. A part of the driver whose functions cannot be told gets none.
        self.files: dict[str, str] = {}
        self._functions: dict[str, list[str]] = {}
        for name in (each for each in sonames if "/" not in each):
            library, group = (
                target.catalog.gpu_library(name),
                target.environment.system_library(name),
            )
            if cpu and library and group and group.symbols:
                functions = self._functions[name] = self._imported(group.symbols)
                content = tiny_elf.stub_library(cpu, name, functions, library.stub_status)
                self.files[name] = launcher.put(name, content)

    def among(self, sonames: Iterable[str]) -> list[str]:
        return [self.files[name] for name in sorted(self.files.keys() & sonames)]

    def bound_in(self, run: ProbeRun) -> list[str]:
        """An import may load the real driver first, which then takes its stub's place."""
        mapped, real = run.mapped, self._real(run.mapped)
        return [name for name, path in self.files.items() if path in mapped and name not in real]

    def lacked_by_real_driver(self, task: TaskResult) -> str | None:
        """The unbound symbol of a task, if a stub would have had it."""
        symbol = re.search(r"undefined symbol: (\w+)", task.error)
        functions = (each for name in self._real(task.mapped) for each in self._functions[name])
        return symbol[1] if symbol and symbol[1] in functions else None

    def _real(self, mapped: Iterable[str]) -> list[str]:
        stems = {stem_of(path) for path in mapped if path not in self.files.values()}
        return [name for name in self.files if stem_of(name) in stems]

    def _imported(self, pattern: str) -> list[str]:
        """The symbols of such a name that some binary needs, and that no package defines."""
        facts, is_driver = self._target.graph.facts, self._target.catalog.is_driver
        names = (symbol.name for each in facts.values() for symbol in each.symbols.imports)
        defined = (each.symbols.plain for path, each in facts.items() if not is_driver(path))
        return sorted({name for name in names if re.match(pattern, name)}.difference(*defined))
