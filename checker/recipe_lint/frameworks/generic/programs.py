"""The load step without Python: each library is linked by a program of its own."""

import posixpath
from collections.abc import Mapping, Sequence

from recipe_lint.frameworks.generic import tiny_elf
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.report import TaskResult
from recipe_lint.runtime.launcher import MOST_HANGS, Launcher, ProbeRun


def link_each(
    links: Mapping[str, Sequence[str]],
    target: Analysis,
    launcher: Launcher,
    variables: Mapping[str, str],
) -> ProbeRun:
    """`links` has, for each library, all that its program links."""
    if not (cpu := tiny_elf.this_cpu()):
        return ProbeRun((TaskResult("program", "not tried", "none can be made for this CPU"),), "")
    loader, rpath = cpu.loader, [f"{target.source.prefix}/lib"]
    libc = next((x.path for x in target.graph.lookups() if x.name == "libc.so.6"), None) or ""
    if posixpath.isabs(libc):
        # Libraries with a glibc of their own need its loader, and count on no program's run path.
        loader, rpath = posixpath.join(posixpath.dirname(libc), posixpath.basename(loader)), []
    tasks: list[TaskResult] = []
    for path, libraries in links.items():
        if sum(task.outcome == "hang" for task in tasks) < MOST_HANGS:
            program = launcher.put("program", tiny_elf.linking_program(cpu, libraries, rpath))
            bound_now = {**variables, "LD_BIND_NOW": "1"}
            tasks.append(launcher.start(f"open:{path}", [loader, program], bound_now))
    return ProbeRun(tuple(tasks), "")
