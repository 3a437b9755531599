"""XLA's errors, turned into their causes. The raw output stays as evidence."""

import re
from collections.abc import Iterable, Iterator

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.frameworks.jax.plans import Installed
from recipe_lint.model.facts import CudaLibrary, stem_of
from recipe_lint.model.steps import Failure
from recipe_lint.runtime.launcher import TaskResult

_NOT_OPENED = re.compile(
    r"([^\s:/]+\.so[\w.]*): (?:cannot open shared object|file too short|invalid ELF)"
)
_NO_SYMBOL = re.compile(r"undefined symbol: (\w+)|version [`']([\w.]+)' not found")
_LOG_PREFIX = re.compile(r"^(?:[IWEF]\d{4} [\d:.]+ +\d+ |[\d-]+ [\d:.]+: (?=[IWEF] ))")
_NOISE = re.compile(
    r"I\d{4} |[\d-]+ [\d:.]+: I |Extension modules:|WARNING: All log|\s|$|Traceback"
    r"|(Current t|T)hread 0x|ptxas info"
)
_DEVICE_TASKS = {
    "kernel": ("a compiled kernel", "ptxas"),
    "matmul": ("a matrix product (cuBLAS)", "cuBLAS"),
    "fft": ("an FFT (cuFFT)", "cuFFT"),
    "cholesky": ("a factorisation (cuSOLVER)", "cuSOLVER"),
    "sparse": ("a sparse product (cuSPARSE)", "cuSPARSE"),
    "convolution": ("a convolution (cuDNN)", "cuDNN"),
}


def unless_our_flag(task: TaskResult) -> TaskResult:
    """XLA aborts on a flag that it does not know, and the only flags are the probe's."""
    refusal = re.search(r"Unknown flags? in XLA_FLAGS: [^\s=]+", task.output)
    if task.state == "died" and refusal:
        return task._replace(state="unknown", error=refusal[0])
    return task


def failures(tasks: Iterable[TaskResult], target: Installed) -> list[Failure]:
    """One failure for each cause, however many tasks it broke."""
    found = [failure for task in tasks for failure in _judge(task, target)]
    # A version getter knows only that its library failed; opening that library shows why.
    deeper = {f.about[1]: f.about for f in found if len(f.about) > 1 and f.about[0] != f.about[1]}
    effects = [f for f in found if f.tasks[0].startswith("version:") and f.about[0] in deeper]
    causes = [failure for failure in found if failure not in effects]
    return merged([*causes, *(f._replace(about=deeper[f.about[0]]) for f in effects)])


def merged(found: Iterable[Failure]) -> list[Failure]:
    by_cause: dict[object, Failure] = {}
    for failure in found:
        key = failure.about[:1] or failure.summary
        first = by_cause.setdefault(key, failure)
        by_cause[key] = first._replace(
            evidence=tuple(dict.fromkeys(first.evidence + failure.evidence)),
            tasks=tuple(dict.fromkeys(first.tasks + failure.tasks)),
        )
    return list(by_cause.values())


def _judge(task: TaskResult, target: Installed) -> Iterator[Failure]:
    kind, _, name = task.name.partition(":")
    if task.state == "passed" and kind == "version" and task.data:
        yield from _wrong_version(task, _by_getter(target.catalog, name))
    if task.state not in ("failed", "died"):
        return
    doing, about = _describe(kind, name, target)
    failure = Failure(
        f"{doing} {_outcome(task)}",
        about,
        _raw_output(task, doing),
        "cpu" if kind == "cpu" else "default",
        target.plugin if kind in ("plugin", "compile") else None,
        (task.name,),
    )
    if kind == "version" and task.state == "failed" and "Import" not in task.error:
        asked = _by_getter(target.catalog, name)
        if asked.version_needs_driver and any(stem_of(path) in asked.stems for path in task.mapped):
            return
        # "cuFFT internal error" and its kin are what XLA's stubs return after a failed dlopen.
        failure = failure._replace(summary=f"{about[0]} could not be opened")
    elif kind == "compile":
        failure = _compile_cause(failure, task, target)
    failure = _loader_cause(failure, task, target.catalog)
    library = target.catalog.cuda_library(name) if kind == "open" else None
    yield (
        failure._replace(kind="several-gpus") if library and library.need != "required" else failure
    )


def _outcome(task: TaskResult) -> str:
    first_line = task.error.splitlines()[0][:300]
    if first_line.startswith("ArithmeticError: wrong result"):
        return first_line.replace("ArithmeticError:", "gave a")
    return first_line if task.state == "died" else f"failed: {first_line}"


def _by_getter(catalog: Catalog, getter: str) -> CudaLibrary:
    return next(lib for lib in catalog.cuda_libraries if lib.version_getter == getter)


def _describe(kind: str, name: str, target: Installed) -> tuple[str, tuple[str, ...]]:
    """What a task was doing, and what its failure is about."""
    if kind in _DEVICE_TASKS:
        return f"{_DEVICE_TASKS[kind][0]} on GPU {name}", (_DEVICE_TASKS[kind][1],)
    if kind == "version":
        title = _by_getter(target.catalog, name).title
        return f"asking {title} for its version", (title,)
    pair = name.replace(",", " to GPU " if kind == "copy" else " and ")
    described = {
        "import": (f"importing {name}", (name.rpartition(".")[2],)),
        "cpu": ("a computation on the CPU", ()),
        "plugin": ("opening the CUDA plugin", ("xla_cuda_plugin",)),
        "open": (f"opening {name}", (target.catalog.library_key(name),)),
        "cudnn": (f"loading cuDNN's part {name}", ("cuDNN",)),
        "compile": (f"compiling for {name}", ()),
        "backend": ("starting the CUDA backend", ()),
        "copy": (f"a copy from GPU {pair}", ()),
        "collective": (
            f"a collective (NCCL) over GPUs {pair}".replace("GPUs all", "all GPUs"),
            ("NCCL",),
        ),
    }
    return described.get(kind, ("starting Python", ()))


def _raw_output(task: TaskResult, doing: str) -> tuple[str, ...]:
    lines = [line[:400] for line in task.error.splitlines()[:6] if line.strip()]
    if task.state == "died" or task.name.startswith(("compile", "backend")):
        logged = [line for line in task.output.splitlines() if not _NOISE.match(line)]
        # Times, thread numbers and addresses would make each report differ.
        cleaned = (re.sub(r"0x[0-9a-f]+", "0x...", _LOG_PREFIX.sub("", line)) for line in logged)
        fresh = (line for line in dict.fromkeys(cleaned) if not line.endswith(lines[0]))
        lines += [f"output: {line[:400]}" for line in fresh][-6:]
    return (f"{doing}: {lines[0]}", *lines[1:])


def _loader_cause(failure: Failure, task: TaskResult, catalog: Catalog) -> Failure:
    text = task.error + (task.output if task.state == "died" else "")
    if match := _NOT_OPENED.search(text):
        about = (catalog.library_key(match[1]), *failure.about)
        title = f" ({about[0]})" if catalog.cuda_library(match[1]) else ""
        return failure._replace(summary=f"{match[1]}{title} could not be opened", about=about)
    if match := _NO_SYMBOL.search(text):
        return failure._replace(about=(match[1] or match[2], *failure.about))
    if "executable stack" in text:
        return failure._replace(about=("executable stack",))
    if match := re.search(r"No module named '(jax_cuda\w+)'", text):
        return failure._replace(about=(match[1], "xla_cuda_plugin"))
    return failure


def _compile_cause(failure: Failure, task: TaskResult, target: Installed) -> Failure:
    text = task.error + task.output
    if re.search(r"libdevice not found|Can't find libdevice", text):
        return failure._replace(
            summary="XLA finds no libdevice to compile with", about=("libdevice",)
        )
    ptxas = target.tool("ptxas")
    # Without ptxas XLA turns to the driver, so the error that it shows is cuInit's.
    if (
        "cuInit" in task.error
        or "PTX compilation provider" in task.error
        or (ptxas and ptxas.failed)
    ):
        return failure._replace(
            summary="XLA finds no working ptxas to compile with", about=("ptxas",)
        )
    return failure._replace(about=("ptxas",)) if "ptxas" in task.error else failure


def _wrong_version(task: TaskResult, library: CudaLibrary) -> Iterator[Failure]:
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
