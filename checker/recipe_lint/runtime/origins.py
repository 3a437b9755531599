"""Where each library and tool really came from, so that the host cannot hide a fault."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping

from recipe_lint.frameworks.jax.plans import Installed
from recipe_lint.model.facts import stem_of
from recipe_lint.model.steps import Failure
from recipe_lint.runtime.launcher import ProbeRun

# Makes XLA say which tools it uses.
TOOL_LOGGING = {
    "TF_CPP_MIN_LOG_LEVEL": "0",
    "TF_CPP_VMODULE": (
        "subprocess_compilation=2,assemble_compilation_provider=3,nvptx_libdevice_path=2,"
        "nvptx_backend=2,gpu_backend_lib=2,cuda_asm_compiler=2,asm_compiler=2"
    ),
}
_TOOLS = {
    "ptxas": re.compile(r"Using (.+/ptxas) with version|Using ptxas at (.+)"),
    "libdevice": re.compile(r"Linking with libdevice from: (.+)"),
}


def tool_origins(run: ProbeRun) -> dict[str, str]:
    matches = {name: pattern.search(run.output) for name, pattern in _TOOLS.items()}
    return {
        name: os.path.realpath(next(filter(None, match.groups())))
        for name, match in matches.items()
        if match
    }


def library_origins(run: ProbeRun, target: Installed) -> dict[str, str]:
    """Of CUDA's libraries, and of any other that should be the target's and is not."""
    environment, catalog = target.environment, target.catalog
    wanted = {
        stem_of(edge.lookup.name)
        for edge in target.graph.edges
        if not environment.system_library(edge.lookup.name)
    }
    return {
        name: path
        for path in sorted(run.mapped)
        if catalog.cuda_library(name := posixpath.basename(path))
        or (stem_of(name) in wanted and not environment.tree.covers(path))
    }


def from_the_host(origins: Mapping[str, str], target: Installed) -> list[Failure]:
    """A library of the host's brings its own neighbours, which are no faults of their own."""
    found = list(_foreign(origins, target))
    lookups = (edge.lookup for edge in target.graph.edges)
    lacking = {target.catalog.library_key(lookup.name) for lookup in lookups if lookup.failed}
    causes = lacking.intersection(f.about[0] for f in found if f.kind == "from-host") - set(_TOOLS)
    return [f for f in found if not causes or f.about[0] in lacking or f.about[0] in _TOOLS]


def _foreign(origins: Mapping[str, str], target: Installed) -> Iterator[Failure]:
    python_needs = _needed_by_python(target)
    for name, path in origins.items():
        library = target.catalog.cuda_library(name)
        if target.environment.tree.covers(path) or stem_of(name) in python_needs:
            continue
        if library and (library.driver or library.need == "optional"):
            continue
        yield Failure(
            f"{name} came from this machine, not from the target",
            (name if name in _TOOLS else target.catalog.library_key(name),),
            (f"{name} was taken from {path}, which is outside the target",),
            "several-gpus" if library and library.need == "several-gpus" else "from-host",
        )


def _needed_by_python(target: Installed) -> set[str]:
    """A base Python's own libraries come from wherever that Python lives."""
    environment, graph = target.environment, target.graph
    python = environment.tree.find(environment.python) if environment.python else None
    if not python or target.subject.source.kind != "venv" or not graph.edges_from(python.path):
        return set()
    return {stem_of(node) for node in graph.reachable([python.path])}
