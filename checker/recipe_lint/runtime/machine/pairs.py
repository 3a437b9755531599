"""The device step's copies and collectives, pair by pair."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

from recipe_lint.model.steps import TaskOutcome, TaskResult
from recipe_lint.runtime.machine.facts import Pair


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
