"""What went wrong in a probe's run: tasks that failed, and files that came from the machine."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import stem_of
from recipe_lint.model.package import Package
from recipe_lint.model.report import Failure, TaskResult
from recipe_lint.model.requirement import canonical
from recipe_lint.runtime.launcher import ProbeRun
from recipe_lint.vendors.interface import vendors

_NOT_OPENED = re.compile(
    r"([^\s:/]+\.so[\w.]*): (?:cannot open shared object|file too short|invalid ELF)"
    r"|failed to open (lib[\w-]+\.so(?:\.\d+)*)"
)
_NO_SYMBOL = re.compile(r"undefined symbol: (\w+)|version [`']([\w.]+)' not found")
_OPERATIONS = {
    "matmul": "a matrix product",
    "fft": "an FFT",
    "cholesky": "a factorisation",
    "sparse": "a sparse product",
    "convolution": "a convolution",
}
_LOG_PREFIX = re.compile(r"^(?:[IWEF]\d{4} [\d:.]+ +\d+ |[\d-]+ [\d:.]+: (?=[IWEF] ))")
_NOISE = re.compile(
    r"I\d{4} |[\d-]+ [\d:.]+: I |Extension modules:|WARNING: All log|\s|$|Traceback"
    r"|(Current t|T)hread 0x|ptxas info"
)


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


def failure_of(task: TaskResult, doing: str, with_output: bool = False) -> Failure:
    """`doing` says what the task did, such as "importing it"."""
    lines = [line[:400] for line in task.error.splitlines()[:6] if line.strip()]
    if task.died or with_output:
        logged = [line for line in task.output.splitlines() if not _NOISE.match(line)]
        # Times, thread numbers and addresses would make each report differ.
        cleaned = (re.sub(r"0x[0-9a-f]+", "0x...", _LOG_PREFIX.sub("", line)) for line in logged)
        fresh = (line for line in dict.fromkeys(cleaned) if not line.endswith(lines[0]))
        lines += [f"output: {line[:400]}" for line in fresh][-6:]
    verb = "" if task.died else "failed: " if task.outcome == "error" else "gave a "
    raw = (f"{doing}: {lines[0]}", *lines[1:])
    return Failure(f"{doing} {verb}{lines[0][:300]}", evidence=raw, tasks=(task.name,))


def describe(task: TaskResult, target: Analysis) -> tuple[str, tuple[str, ...]]:
    """What a task that several probes have was doing, and what its failure is about."""
    kind, _, name = task.name.partition(":")
    gpu = target.subject.gpu
    library = vendors()[gpu].libraries_for.get(kind)
    through, about = (f" ({library})", (library,)) if library else ("", ())
    if kind in _OPERATIONS:
        return f"{_OPERATIONS[kind]}{through} on GPU {name}", about
    pair = name.replace(",", " to GPU " if kind == "copy" else " and ")
    described = {
        "backend": (f"starting the {gpu.name} backend", ()),
        "kernel": (f"a compiled kernel on GPU {name}", about),
        "transfer": ("copying an array to the GPU and back", ()),
        "launch": ("launching a first kernel", ()),
        "copy": (f"a copy from GPU {pair}", ()),
        "collective": (
            f"a collective{through} over GPUs {pair}".replace("GPUs all", "all GPUs"),
            about,
        ),
        "compile": (f"compiling for {name}", ()),
        "library": (f"loading {name}", (name,)),
        "part": (f"loading {name}", (name.partition("'")[0],)),
        "check": (f"checking {name}", ()),
    }
    return described.get(kind, ("starting Python", ()))


def _said(task: TaskResult) -> str:
    return task.error + (task.output if task.died else "")


def unopened_library(task: TaskResult) -> str | None:
    match = _NOT_OPENED.search(_said(task))
    return match[1] or match[2] if match else None


def has_loader_cause(task: TaskResult) -> bool:
    return bool(unopened_library(task) or _NO_SYMBOL.search(_said(task)))


def with_loader_cause(failure: Failure, task: TaskResult, catalog: Catalog) -> Failure:
    """Where glibc's own message names a library or symbol, the failure is about that."""
    text = _said(task)
    if name := unopened_library(task):
        about = (catalog.library_key(name), *failure.about)
        title = f" ({about[0]})" if catalog.gpu_library(name) else ""
        return failure._replace(summary=f"{name}{title} could not be opened", about=about)
    for line in text.splitlines():
        if match := _NO_SYMBOL.search(line):
            # Python code may have wrapped the loader's words in advice of its own.
            said = line[line.find("/") :] if "/" in line else line
            is_told = match[0] in failure.summary
            summary = (
                failure.summary
                if is_told
                else f"{failure.summary.partition(': ')[0]}: {said[:600]}"
            )
            return failure._replace(summary=summary, about=(match[1] or match[2], *failure.about))
    return failure._replace(about=("executable stack",)) if "executable stack" in text else failure


def with_package_cause(
    failure: Failure, task: TaskResult, target: Analysis, users: Collection[str]
) -> Failure:
    """For a failure of Python code: the package at fault. Those in `users` only use the others."""
    # After a crash, faulthandler has printed the stack, innermost first.
    paths = task.suspects or re.findall(r'(?m)^  File "(.+)", line', task.output)
    owners = filter(None, (_owner_of(path, target) for path in paths))
    culprit = next((each for each in owners if each.key not in (*users, "python")), None)
    blamed = failure._replace(kind="dependency", fault_in="packages")
    if task.absent_module:
        top = task.absent_module.partition(".")[0]
        if not target.source.in_site(top) and not target.source.in_site(f"{top}.*"):
            values = {"package": canonical(top), "state": "is not installed"}
            return blamed._replace(values=values, about=(canonical(top),))
        culprit = next(
            filter(None, (_owner_of(p, target) for p in target.source.in_site(top))), None
        )
    if not culprit:
        return failure
    values = {"package": culprit.name, "state": f"{culprit.version} is the likely cause"}
    return blamed._replace(values=values, about=(*failure.about, culprit.key))


def _owner_of(path: str, target: Analysis) -> Package | None:
    """Of a file, or of the files in a folder."""
    environment = target.environment
    found = environment.tree.find(path) if path.startswith("/") else None
    files = environment.tree.files_under(path) if found and found.entry.kind == "folder" else ()
    paths = chain([found.path] if found else (), [path], files)
    return next(filter(None, map(environment.owner, paths)), None)


def library_origins(run: ProbeRun, target: Analysis) -> dict[str, str]:
    """Of the GPU's libraries, and of any other that should be the target's and is not."""
    environment = target.environment
    names = (lookup.name for lookup in target.graph.lookups())
    wanted = {stem_of(name) for name in names if not environment.system_library(name)}
    return {
        name: path
        for path in sorted(run.mapped)
        if target.catalog.gpu_library(name := posixpath.basename(path))
        or (stem_of(name) in wanted and not environment.tree.covers(path))
    }


def from_the_machine(origins: Mapping[str, str], target: Analysis) -> list[Failure]:
    """One such library brings its own neighbours along, which are no faults of their own."""
    found, tools = list(_foreign(origins, target)), {tool.name for tool in target.subject.tools}
    lacking = {target.catalog.library_key(x.name) for x in target.graph.lookups() if x.failed}
    causes = lacking.intersection(f.about[0] for f in found if f.kind == "from-host") - tools
    return [failure for failure in found if not causes or failure.about[0] in lacking | tools]


def _foreign(origins: Mapping[str, str], target: Analysis) -> Iterator[Failure]:
    tree, python = target.environment.tree, target.environment.python
    # A borrowed Python's own libraries come from wherever that Python lives.
    borrowed = tree.find(python) if python and target.source.borrows_python else None
    python_needs = set(map(stem_of, target.graph.loaded_by(borrowed.path) if borrowed else ()))
    needed = {target.catalog.library_key(x.name) for x in target.graph.lookups(needed_only=True)}
    for name, path in origins.items():
        library = target.catalog.gpu_library(name)
        if tree.covers(path) or stem_of(name) in python_needs:
            continue
        is_meant = target.catalog.library_key(name) in target.environment.left_to_machine
        is_optional = library and library.need == "optional" and library.title not in needed
        if is_meant or is_optional or (library and library.driver):
            continue
        yield Failure(
            f"{name} came from this machine, not from the target",
            (target.catalog.library_key(name),),
            (f"{name} was taken from {path}, which is outside the target",),
            "several-gpus" if library and library.need == "several-gpus" else "from-host",
        )
