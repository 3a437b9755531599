"""Why an import or the opening of a library failed, and whether the package is to blame."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence

from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.report import Failure, TaskResult
from recipe_lint.steps import causes
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.vendors.interface import vendors

_FOR_NEWER_CPU = re.compile("avx|sve|amx|lake|rapids|zen")
_IMPORTER = re.compile(r"(/[^:\n]+): undefined symbol|\(required by (/[^)\n]+)\)")


def excuse(task: TaskResult, target: Analysis, needs_others: bool, is_further: bool) -> str | None:
    """`is_further` is for all but the main import."""
    absent = causes.unopened_library(task)
    if absent and target.environment.system_library(absent):
        return f"needs {absent}, which is left to the machine, and this one has none"
    said = task.error + task.output * task.died
    if vendors()[target.subject.gpu].wants_gpu(said):
        return "needs a GPU to load"
    # Packages ship a library for each kind of CPU, and open only the one that fits.
    if "SIGILL" in task.error and _FOR_NEWER_CPU.search(posixpath.basename(task.name)):
        return "needs a newer CPU than this machine's"
    if needs_others and not task.died and causes.has_loader_cause(task):
        return "needs what a program or Python code loads before it"
    # Such a PyInit is there only for the linker, as in libraries of PyTorch's operators.
    if is_further and "failed without raising an exception" in task.error:
        return "its PyInit makes no module"
    top = (task.absent_module or "").partition(".")[0]
    if is_further and top and not target.source.in_site(top):
        return f"needs {top}, which is no dependency"
    return None


def left_out(excuses: Mapping[str, str]) -> str:
    names = {
        posixpath.basename(task.partition(":")[2] or task): why for task, why in excuses.items()
    }
    by_reason = grouped(names, names.__getitem__)
    return "; ".join(f"not loaded: {listing(same)} ({why})" for why, same in by_reason.items())


def hides_its_cause(task: TaskResult) -> bool:
    has_no_init = "does not define module export function" in task.error
    return task.outcome == "error" and not (has_no_init or causes.has_loader_cause(task))


def failures(
    tasks: Sequence[TaskResult],
    target: Analysis,
    accessories: Collection[str],
    lacking: Mapping[str, str],
) -> list[Failure]:
    """`accessories` are the tasks whose failure the package's users may never meet.

    `lacking` has, by task, a library that it needs and that the target does not have.
    """
    found = {task.name: _failure(task, target) for task in tasks if task.failed}
    for task in (each for each in tasks if each.failed and each.name in lacking):
        # It has got that library from this machine, or it would have failed there.
        if not causes.unopened_library(task):
            absent = lacking[task.name]
            summary, about = f"{absent} is not in the target", target.catalog.keys_of(absent)
            found[task.name] = found[task.name]._replace(summary=summary, about=about)
    for name in found.keys() & accessories:
        found[name] = found[name]._replace(kind="accessory")
    deeper = [
        t.name
        for t in tasks
        if t.name.startswith("open:") and t.outcome == "error" and t.name not in accessories
    ]
    for task in tasks if deeper else ():
        if task.name.startswith("import:") and hides_its_cause(task) and not task.absent_module:
            cause, effect = found[deeper[0]], found.pop(task.name)
            found[deeper[0]] = cause._replace(evidence=cause.evidence + effect.evidence)
    # Of several with one cause, the first decides the severity and the words.
    vague = {task.name for task in tasks if hides_its_cause(task)}
    return sorted(
        found.values(), key=lambda each: (each.kind == "accessory", each.tasks[0] in vague)
    )


def _failure(task: TaskResult, target: Analysis) -> Failure:
    kind, _, name = task.name.partition(":")
    catalog = target.catalog
    described = {
        "import": (f"importing {name}", ()),
        "open": (f"opening {posixpath.basename(name)}", (catalog.library_key(name),)),
    }
    doing, about = described.get(kind) or causes.describe(task, target)
    failure = causes.failure_of(task, doing, with_output=kind not in described)
    failure = failure._replace(about=about, file=name if name.startswith("/") else None)
    if task.constructor:
        file = posixpath.basename(task.constructor)
        summary = f"{failure.summary}, in a constructor of {file}"
        return failure._replace(summary=summary, about=catalog.keys_of(file), file=task.constructor)
    if kind == "import" and not causes.has_loader_cause(task):
        own = [package.key for package in target.subject.packages]
        return causes.with_package_cause(failure, task, target, own)
    if match := _IMPORTER.search(task.error):
        failure = failure._replace(file=posixpath.normpath(match[1] or match[2]))
    return causes.with_loader_cause(failure, task, catalog)
