"""The loader model's environment, with the machine's own folders and variables added."""

import os
import platform
import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.interface import readers
from recipe_lint.frameworks.interface import framework_of
from recipe_lint.linking.analysis import Situation
from recipe_lint.linking.environment import FROM_DEFAULTS, Environment, Folder, Via, folders_of
from recipe_lint.linking.openings import find_tool
from recipe_lint.model.facts import SystemLibraries
from recipe_lint.runtime.loader_cache import read_loader_cache
from recipe_lint.vendors.interface import vendors

_DEBIAN_CPUS = {"ppc64le": "powerpc64le", "i686": "i386"}


def with_machine(alone: Situation) -> Environment:
    subject, source, machine = alone.subject, alone.source, alone.source.machine
    assert isinstance(source.tree, DiskTree)
    variables, is_image = machine.variables, machine.files_of == "image"
    # An isolated glibc reads neither the machine's cache nor its default folders, only its own.
    is_isolated = any(each.isolates(source.python or "") for each in readers())
    own = folders_of(filter(None, [machine.libc_folder]), FROM_DEFAULTS)
    given = framework_of(subject).toolkits_in(variables, subject).items()
    environment = replace(
        alone.environment,
        includes_machine=True,
        python=alone.environment.python if is_image else source.python,
        system=[each for each in alone.environment.system if _is_assumed(each, alone)],
        library_path=_folders(variables, "LD_LIBRARY_PATH"),
        preloaded=tuple(re.findall(r"[^:\s]+", variables.get("LD_PRELOAD", ""))),
        cached={} if is_isolated else read_loader_cache(source.tree),
        default_folders=own if is_isolated else _default_folders(alone),
        tool_roots=tuple(
            Folder(os.path.abspath(posixpath.join("/" * is_image, root)), Via("variable", name))
            for name, root in given
            if root
        ),
        # An image's environment is yet to be activated.
        program_path=alone.environment.program_path * is_image + _folders(variables, "PATH"),
    )
    tools = (find_tool(environment, subject, b, t) for b in subject.backends for t in subject.tools)
    if not any(tool.failed for tool in tools):
        return environment
    # A backend also tries the machine's toolkit. The compile step shows which copy it takes.
    via = Via("other", f"the machine's {subject.gpu.name} toolkit")
    toolkits = folders_of(vendors()[subject.gpu].toolkits, via)
    return replace(environment, tool_roots=environment.tool_roots + toolkits)


def _is_assumed(group: SystemLibraries, situation: Situation) -> bool:
    """An absent driver has rules of its own, and Python could not start without glibc.

    A folder with no C library is only a part of a system, so what every system has stays assumed.
    """
    machine = situation.source.machine
    is_partial = machine.files_of == "image" and not machine.glibc
    is_driver = any(map(situation.catalog.is_driver, group.names))
    return bool(group.symbols_file) or is_driver or (is_partial and group.promised)


def _folders(variables: Mapping[str, str], name: str) -> tuple[Folder, ...]:
    paths = dict.fromkeys(re.split("[:;]", variables.get(name, "")))
    return folders_of((path for path in paths if path.startswith("/")), Via("variable", name))


def _default_folders(situation: Situation) -> tuple[Folder, ...]:
    cpus = (binary.facts.machine for binary in situation.subject.binaries.values())
    cpu = next(cpus, platform.machine())
    names = (f"lib/{_DEBIAN_CPUS.get(cpu, cpu)}-linux-gnu", "lib64", "lib")
    return tuple(Folder(f"{top}/{name}", FROM_DEFAULTS) for name in names for top in ("", "/usr"))
