"""Where each library and tool really came from, so that the machine cannot hide a fault."""

import posixpath
from collections.abc import Iterator, Mapping

from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.facts import stem_of
from recipe_lint.model.steps import Failure
from recipe_lint.runtime.launcher import ProbeRun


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
    for name, path in origins.items():
        library = target.catalog.gpu_library(name)
        if tree.covers(path) or stem_of(name) in python_needs:
            continue
        if library and (library.driver or library.need == "optional"):
            continue
        yield Failure(
            f"{name} came from this machine, not from the target",
            (target.catalog.library_key(name),),
            (f"{name} was taken from {path}, which is outside the target",),
            "several-gpus" if library and library.need == "several-gpus" else "from-host",
        )
