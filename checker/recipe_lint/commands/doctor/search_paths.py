"""The loader model's environment, with this machine's folders and the user's variables added."""

import os
import platform
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from recipe_lint.ecosystems.interface import readers
from recipe_lint.frameworks.interface import Framework
from recipe_lint.linking.analysis import Situation
from recipe_lint.linking.environment import FROM_DEFAULTS, Environment, Folder, Via, folders_of
from recipe_lint.linking.openings import find_tool
from recipe_lint.runtime.loader_cache import read_loader_cache
from recipe_lint.runtime.machine import Interpreter
from recipe_lint.steps.variables import entries
from recipe_lint.vendors.interface import vendors


def with_machine(
    alone: Situation, framework: Framework, python: Interpreter, variables: Mapping[str, str]
) -> Environment:
    subject, catalog = alone.subject, alone.catalog
    # An isolated glibc reads neither the machine's cache nor its default folders, only its own.
    is_isolated = any(each.isolates(python.executable) for each in readers())
    own = folders_of(filter(None, [python.libc_folder]), FROM_DEFAULTS)
    given = framework.toolkits_in(variables, subject).items()
    environment = replace(
        alone.environment,
        includes_machine=True,
        python=subject.source.python,
        # An absent driver has rules of its own, and Python could not have started without glibc.
        system=[
            g
            for g in alone.environment.system
            if g.symbols_file or any(map(catalog.is_driver, g.names))
        ],
        library_path=_folders(variables, "LD_LIBRARY_PATH"),
        preloaded=tuple(entries(variables, "LD_PRELOAD")),
        cached={} if is_isolated else read_loader_cache(Path("/etc/ld.so.cache")),
        default_folders=own if is_isolated else _default_folders(),
        tool_roots=tuple(
            Folder(os.path.abspath(r), Via("variable", name)) for name, r in given if r
        ),
        program_path=_folders(variables, "PATH"),
    )
    tools = (find_tool(environment, subject, b, t) for b in subject.backends for t in subject.tools)
    if not any(tool.failed for tool in tools):
        return environment
    # A backend also tries the machine's toolkit. The compile step shows which copy it takes.
    via = Via("other", f"the machine's {subject.gpu.name} toolkit")
    toolkits = folders_of(vendors()[subject.gpu].toolkits, via)
    return replace(environment, tool_roots=environment.tool_roots + toolkits)


def _folders(variables: Mapping[str, str], name: str) -> tuple[Folder, ...]:
    paths = (path for path in entries(variables, name) if path.startswith("/"))
    return folders_of(paths, Via("variable", name))


def _default_folders() -> tuple[Folder, ...]:
    names = (f"lib/{platform.machine()}-linux-gnu", "lib64", "lib")
    return tuple(Folder(f"{top}/{name}", FROM_DEFAULTS) for name in names for top in ("", "/usr"))
