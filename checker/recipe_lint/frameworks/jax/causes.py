"""XLA's errors, turned into their causes. The raw output stays as evidence."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from recipe_lint.checks.cuda_backend_missing import GPU_BACKEND
from recipe_lint.frameworks.jax.plans import plugin_of, plugin_stem, tool_lookup
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import GpuLibrary, stem_of
from recipe_lint.model.report import Failure, TaskResult
from recipe_lint.model.requirement import canonical
from recipe_lint.steps.causes import (
    describe,
    failure_of,
    merged,
    with_loader_cause,
    with_package_cause,
)
from recipe_lint.steps.variables import entries
from recipe_lint.vendors.nvidia.floors import floors_of, refusals

_UNKNOWN_BACKEND = re.compile(r"not in the list of known backends|Unknown backend")


def refused_flag(task: TaskResult) -> str | None:
    """XLA aborts on a flag that it does not know. This is what it says then."""
    refusal = re.search(r"Unknown flags? in XLA_FLAGS: [^\s=]+", task.output)
    return refusal[0] if refusal else None


def needs_gpu_to_compile(task: TaskResult) -> bool:
    """Early plugins ignore the description of a GPU, and look for a real one."""
    return task.outcome == "not tried" and "No visible GPU devices" in task.error


def failures(tasks: Sequence[TaskResult], target: Analysis) -> list[Failure]:
    """One failure for each cause, however many tasks it broke."""
    found = [failure for task in tasks for failure in _judge(task, target)]
    found += _refused_versions(tasks, target)
    # A version getter knows only that its library failed; opening that library shows why.
    deeper = {f.about[1]: f.about for f in found if len(f.about) > 1 and f.about[0] != f.about[1]}
    effects = [f for f in found if f.tasks[0].startswith("version:") and f.about[0] in deeper]
    causes = [failure for failure in found if failure not in effects]
    return merged([*causes, *(f._replace(about=deeper[f.about[0]]) for f in effects)])


def _judge(task: TaskResult, target: Analysis) -> Iterator[Failure]:
    kind, _, name = task.name.partition(":")
    if kind == "version" and task.data:
        yield from _wrong_version(task, _by_getter(target.catalog, name))
    if not task.failed:
        return
    doing, about = _describe(task, target)
    failure = failure_of(
        task, doing, with_output=kind in ("compile", "backend", "launch")
    )._replace(
        about=about,
        kind="cpu" if kind == "cpu" else "default",
        file=plugin_of(target) if kind in ("plugin", "compile") else None,
    )
    if kind == "version" and task.exception != "ImportError":
        asked = _by_getter(target.catalog, name)
        is_opened = task.died or any(stem_of(path) in asked.stems for path in task.mapped)
        # Without a driver, CUPTI 13.2 even crashes. With one, jax asks it again as it starts.
        if asked.version_needs_driver and is_opened:
            return
        if not task.died:
            # "cuFFT internal error" and its kin are what XLA's stubs return after a failed dlopen.
            failure = failure._replace(summary=f"{about[0]} could not be opened")
    elif kind in ("compile", "launch"):
        failure = _compile_cause(failure, task, target)
    elif kind == "backend" and _UNKNOWN_BACKEND.search(task.error):
        summary = f"jax has no {target.subject.gpu.name} backend: no plugin has registered one"
        about = (plugin_stem(target), GPU_BACKEND)
        failure = failure._replace(summary=summary, about=about, kind="no-backend")
    elif kind in ("cpu", "use", "round-trip", "initialize"):
        users = ["jax", *(package.key for package in target.subject.packages)]
        failure = with_package_cause(failure, task, target, users)
        culprit = target.source.named(canonical(failure.values.get("package", "")))
        if kind == "initialize" and culprit and target.catalog.is_unknown_plugin(culprit):
            return
    if absent := re.search(r"No module named '(jax_\w+_plugin)'", task.error):
        failure = failure._replace(about=(absent[1], plugin_stem(target)))
    failure = with_loader_cause(failure, task, target.catalog)
    library = target.catalog.gpu_library(name) if kind == "open" else None
    is_for_several = library and library.need != "required"
    yield failure._replace(kind="several-gpus") if is_for_several else failure


def _by_getter(catalog: Catalog, getter: str) -> GpuLibrary:
    return next(lib for lib in catalog.gpu_libraries if lib.version_getter == getter)


def _describe(task: TaskResult, target: Analysis) -> tuple[str, tuple[str, ...]]:
    """What a task was doing, and what its failure is about."""
    kind, _, name = task.name.partition(":")
    if kind == "version":
        title = _by_getter(target.catalog, name).title
        return f"asking {title} for its version", (title,)
    described = {
        "import": (f"importing {name}", (name.rpartition(".")[2],)),
        "use": (f"importing {name}", ()),
        "round-trip": ("a round trip from NumPy through jax", ()),
        "initialize": ("the plugin's initialize()", (plugin_stem(target),)),
        "cpu": ("a computation on the CPU", ()),
        "plugin": (
            f"opening the {target.subject.gpu.name} plugin",
            (plugin_stem(target), GPU_BACKEND),
        ),
        "open": (f"opening {name}", (target.catalog.library_key(name),)),
    }
    return described.get(kind) or describe(task, target)


def _compile_cause(failure: Failure, task: TaskResult, target: Analysis) -> Failure:
    text = task.error + task.output
    if re.search(r"libdevice not found|Can't find libdevice", text):
        summary = "XLA finds no libdevice to compile with"
        return failure._replace(summary=summary, about=("libdevice",))
    # XLA writes PTX of the version that its ptxas has, so LLVM is the one to refuse.
    if old := re.search(r"PTX version (\S+) does not support target '(sm_\d+)", text):
        summary = f"ptxas is too old for {old[2]}: it knows only PTX {old[1]}"
        return failure._replace(summary=summary, about=("ptxas",))
    ptxas = tool_lookup(target, "ptxas")
    # Without ptxas XLA turns to the driver, so the error that it shows is cuInit's.
    if re.search("cuInit|PTX compilation provider", task.error) or (ptxas and ptxas.failed):
        summary = "XLA finds no working ptxas to compile with"
        return failure._replace(summary=summary, about=("ptxas",))
    return failure._replace(about=("ptxas",)) if "ptxas" in task.error else failure


def with_ptxas(
    failure: Failure, ptxas: str, target: Analysis, variables: Mapping[str, str]
) -> Failure:
    """For `doctor`: a ptxas that failed is the machine's fault, unless the packages brought it."""
    if "ptxas" not in failure.about or target.environment.owner(ptxas):
        return failure
    on_path = (f for f in entries(variables, "PATH") if os.path.realpath(f"{f}/ptxas") == ptxas)
    folder, own = next(on_path, None), target.environment.copies("ptxas")
    remedy = f"replace {ptxas} with that of a newer CUDA toolkit"
    if own:
        instead = f"take {folder} off PATH, or put" if folder else "put"
        remedy = f"{instead} {os.path.dirname(own[0])} first on PATH, so that its ptxas is run"
    return failure._replace(
        kind="tool",
        values={"tool": ptxas, "remedy": remedy},
        fault_in="variables" if own and folder else "machine",
    )


def _refused_versions(tasks: Sequence[TaskResult], target: Analysis) -> Iterator[Failure]:
    answers = [
        (_by_getter(target.catalog, task.name.partition(":")[2]), task)
        for task in tasks
        if task.name.startswith("version:") and task.data.get("found", 0) > 0
    ]
    found = {lib.title: lib.version_from(task.data["found"]) for lib, task in answers}
    built = {lib.title: lib.version_from(task.data["built"]) for lib, task in answers}
    for refusal in refusals(floors_of(target), found, built):
        said = f"{refusal.library} is version {refusal.found}"
        summary = f"{said}, and {target.subject.packages[0]} {refusal.why}"
        if refusal.need == "required":
            yield Failure(summary, (refusal.library,), (summary,), tasks=("version",))


def _wrong_version(task: TaskResult, library: GpuLibrary) -> Iterator[Failure]:
    built, found = int(task.data["built"]), int(task.data["found"])
    # A stub whose dlopen failed may return zero instead of an error.
    summary = f"{library.title} could not be opened" if found <= 0 else None
    if found > 0 and library.version_scale:
        unit = library.version_scale
        if found // unit != built // unit:
            summary = f"{library.title} is version {found}, of another major than {built}"
        elif library.not_older_than_built and found // 100 < built // 100:
            summary = f"{library.title} is version {found}, older than {built}"
        summary = summary and f"{summary}, which jaxlib was built with"
    if summary:
        evidence = f"{library.version_getter}_get_version() gives {found}; built with {built}"
        yield Failure(summary, (library.title,), (evidence,), tasks=(task.name,))
