"""Which driver library the backend would get, and what that library answers."""

import os
import platform
import re
from collections.abc import Mapping
from glob import glob

from recipe_lint.frameworks.jax.plans import Installed
from recipe_lint.linking.loader import Process
from recipe_lint.linking.search import Candidate, Search
from recipe_lint.model.binary import ElfFacts
from recipe_lint.runtime.launcher import Launcher, TaskResult
from recipe_lint.runtime.machine.facts import Call, Driver, Gpu
from recipe_lint.runtime.machine.variables import without

_NAME = "libcuda.so.1"
# Where WSL, NixOS, containers and distributions put it.
_USUAL_FOLDERS = (
    "/usr/lib/wsl/lib",
    "/run/opengl-driver/lib",
    "/usr/local/nvidia/lib*",
    "/usr/lib/*-linux-gnu",
    "/usr/lib64",
)


def examine_driver(target: Installed, launcher: Launcher, variables: Mapping[str, str]) -> Driver:
    search = _search(target)
    if preloaded := _preloaded(target):
        losers = (search.winner, *search.losers) if search.winner else ()
        search = Search(preloaded, (), losers)
    # By its path, since the backend may reach it through a run path that the probe lacks.
    library = search.winner.path if search.winner else _NAME
    driver = _ask(library, launcher, variables, contexts=True)
    if "CUDA_VISIBLE_DEVICES" in variables and driver.init and driver.init.status is not None:
        # The other GPUs may be someone else's, so they are only counted.
        unmasked = without(variables, "CUDA_VISIBLE_DEVICES")
        whole = _ask(library, launcher, unmasked, contexts=False)
        is_hidden = not driver.gpus and whole.gpus
        driver = whole._replace(hidden=True) if is_hidden else driver._replace(total=whole.total)
    if search.winner:
        others = tuple(candidate.path for candidate in search.losers)
        driver = driver._replace(path=library, via=search.winner.via, others=others)
    return driver._replace(
        version=library_version(driver.path) if driver.path else None,
        unreached=_unreached(driver),
    )


def library_version(path: str) -> str | None:
    match = re.search(r"\.so\.(\d{3,}(?:\.\d+)+)$", os.path.realpath(path))
    return match[1] if match else None


def _search(target: Installed) -> Search:
    """As the backend would search, or else as Python itself would."""
    backends = {backend.path for backend in target.subject.backends}
    lookups = [e.lookup for e in target.graph.edges if e.lookup.name == _NAME]
    if lookups:
        return min(lookups, key=lambda lookup: lookup.requester not in backends).search
    process = Process(target.environment, platform.machine())
    process.assume_program(target.environment.host_rpath)
    return process.dlopen(_NAME, process.program).lookups[0].search


def _preloaded(target: Installed) -> Candidate | None:
    """A file in LD_PRELOAD answers to its soname, whatever it is called."""
    environment = target.environment
    for entry in environment.preloaded:
        if entry.startswith("/") and (found := environment.tree.find(entry)):
            is_file = found.entry.kind == "file"
            facts = environment.tree.binary(found.path, environment.request) if is_file else None
            if isinstance(facts, ElfFacts) and facts.soname == _NAME:
                return Candidate(entry, found, "LD_PRELOAD", facts)
    return None


def _unreached(driver: Driver) -> tuple[str, ...]:
    reached = {os.path.realpath(path) for path in (driver.path, *driver.others) if path}
    paths = (path for folder in _USUAL_FOLDERS for path in sorted(glob(f"{folder}/{_NAME}")))
    return tuple(p for p in paths if os.path.exists(p) and os.path.realpath(p) not in reached)


def _ask(library: str, launcher: Launcher, variables: Mapping[str, str], contexts: bool) -> Driver:
    run = launcher.run("driver", {"library": library, "contexts": contexts}, variables)
    tasks = {task.name: task for task in run.tasks}
    opened = run.tasks[0]
    if opened.state != "passed":
        return Driver(error=opened.error.removeprefix("OSError: "))
    started = tasks.get("init", run.tasks[-1])
    gpus = []
    for index in range(started.data.get("count", 0)):
        facts = tasks[name].data if (name := f"describe:{index}") in tasks else {}
        context = tasks.get(f"context:{index}")
        gpus.append(Gpu(facts.get("name", ""), facts.get("arch", 0), context and _call(context)))
    cuda = opened.data["cuda"]
    return Driver(
        path=next((path for path in sorted(opened.mapped) if "/libcuda.so" in path), None),
        via="the loader's own search",
        cuda=(cuda // 1000, cuda % 1000 // 10) if cuda else None,
        init=_call(started),
        gpus=tuple(gpus),
        total=len(gpus),
    )


def _call(task: TaskResult) -> Call:
    if task.state == "passed":
        return Call(task.data["status"])
    return Call(None, task.error if task.state == "died" else f"failed: {task.error}")
