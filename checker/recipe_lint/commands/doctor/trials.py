"""The runtime stage's steps, under the user's own variables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, permutations

from recipe_lint.checks.base import Context
from recipe_lint.frameworks.interface import Framework
from recipe_lint.model.report import StepResult, TaskOutcome, TaskResult
from recipe_lint.runtime.host import GpuSetup, Harm, Pair
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.steps import activation
from recipe_lint.steps.base import Steps, steps_of
from recipe_lint.steps.variables import without


class Trials:
    """A variable that is found to break a step is left out of the rest, to show what else fails."""

    def __init__(
        self, framework: Framework, target: Context, launcher: Launcher, given: Mapping[str, str]
    ) -> None:
        self._steps = partial(steps_of(framework), target, launcher)
        # What LD_LIBRARY_PATH breaks, the loader model explains.
        self._suspects = (*framework.suspect_variables, "LD_PRELOAD")
        self._variables, self._activation = given, target.source.activation
        self.harms: list[Harm] = []
        self.pairs: tuple[Pair, ...] = ()

    def load(self) -> StepResult:
        """An environment that is used without activation may lack a variable that it needs."""
        result = self.attempt(lambda steps: steps.load())
        unset = {n: value for n, value in self._activation.items() if n not in self._variables}

        def load_with(added: Mapping[str, str]) -> StepResult:
            return self._steps({**self._variables, **added}).load()

        if activation.may_need_activation(result) and (
            cure := activation.cure_for(result, unset, load_with)
        ):
            self._variables = {**self._variables, **cure.variables}
            failure = activation.as_failure(cure)._replace(kind="activation", fault_in="variables")
            return result._replace(failures=(failure, *cure.result.failures))
        return result

    def attempt(self, step: Callable[[Steps], StepResult]) -> StepResult:
        """Run the load or compile step, and again without each variable that may have broken it."""
        result = step(steps := self._steps(self._variables))
        if harm := steps.refused_setting(result):
            self.harms.append(harm)
            self._variables = without(self._variables, harm.variable)
            result = step(self._steps(self._variables))
        for name in self._suspects:
            if result.status != "failed" or not self._variables.get(name):
                continue
            fewer = without(self._variables, name)
            again = step(self._steps(fewer))
            left = {failure.summary for failure in again.failures}
            cured = [failure for failure in result.failures if failure.summary not in left]
            if cured and len(again.failures) < len(result.failures):
                self.harms.append(Harm(name, cured[0].summary, cured[0].evidence))
                self._variables, result = fewer, again
        return result

    def device(self, setup: GpuSetup) -> StepResult:
        variables = dict(self._variables)
        if setup.private_folder:
            # The step asks the driver before it loads the backend.
            folders = variables.get("LD_LIBRARY_PATH"), setup.private_folder
            variables["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        result = self._steps(variables).device()
        self.pairs = read_pairs(result.tasks)
        if explained := {task_of(pair) for pair in self.pairs if pair.blames_link}:
            explained.add("collective:all")
        failures = (f for f in result.failures if not f.tasks or not explained.issuperset(f.tasks))
        return result._replace(failures=tuple(failures))


def read_pairs(tasks: Sequence[TaskResult]) -> tuple[Pair, ...]:
    by_name = {task.name: task for task in tasks}
    count = len(by_name["backend"].data.get("devices", ())) if "backend" in by_name else 0
    pairs = list(_pairs(by_name, count))
    if all(pair.outcome == "not tried" for pair in pairs):
        return ()
    unwell = {i for i in range(count) if _outcome(by_name.get(f"kernel:{i}")) != "ok"}
    # A collective that raises an error whichever GPUs it is given has a library at fault.
    collectives = {pair.outcome for pair in pairs if pair.operation == "collective"}
    library_fails = collectives <= {"error", "crash", "not tried"}
    return tuple(
        pair._replace(
            blames_link=pair.outcome not in ("ok", "not tried")
            and unwell.isdisjoint((pair.first, pair.second))
            and not (pair.operation == "collective" and library_fails)
        )
        for pair in pairs
    )


def task_of(pair: Pair) -> str:
    return f"{pair.operation}:{pair.first},{pair.second}"


def _pairs(tasks: dict[str, TaskResult], count: int) -> Iterator[Pair]:
    for operation, choose in (("copy", permutations), ("collective", combinations)):
        for first, second in choose(range(count), 2):
            task = tasks.get(f"{operation}:{first},{second}")
            error = task.error.partition("\n")[0][:300] if task else ""
            yield Pair(operation, first, second, _outcome(task), error)


def _outcome(task: TaskResult | None) -> TaskOutcome:
    return task.outcome if task else "not tried"
