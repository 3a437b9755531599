"""The loader model's environment, with this machine's folders and the user's variables added."""

import os
import platform
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.ecosystems.conda.providers import environment_of
from recipe_lint.linking.environment import Environment, Folder
from recipe_lint.linking.search import FROM_DEFAULTS
from recipe_lint.linking.subject import Subject
from recipe_lint.linking.tools import find_tool
from recipe_lint.model.binary import ElfRequest
from recipe_lint.runtime.machine.facts import Interpreter
from recipe_lint.runtime.machine.installation import is_from_nix
from recipe_lint.runtime.machine.loader_cache import read_loader_cache
from recipe_lint.runtime.machine.variables import cuda_data_folder, entries

_TOOLKITS = ("/usr/local/cuda", "/opt/cuda")


def host_environment(
    subject: Subject,
    catalog: Catalog,
    request: ElfRequest,
    python: Interpreter,
    variables: Mapping[str, str],
) -> Environment:
    alone = environment_of(subject, catalog, request)
    # Nix's glibc reads neither the machine's cache nor its default folders, only its own.
    uses_system = not is_from_nix(python.executable)
    own = (Folder(python.libc_folder, FROM_DEFAULTS),) if python.libc_folder else ()
    roots = {"XLA_FLAGS": cuda_data_folder(variables), "CUDA_ROOT": variables.get("CUDA_ROOT")}
    environment = replace(
        alone,
        includes_host=True,
        python=subject.source.python,
        # An absent driver has rules of its own, and Python could not have started without glibc.
        system=[g for g in alone.system if g.symbols_file or catalog.is_driver(g.names[0])],
        library_path=_folders(variables, "LD_LIBRARY_PATH"),
        preloaded=tuple(entries(variables, "LD_PRELOAD").values()),
        cached=read_loader_cache(Path("/etc/ld.so.cache")) if uses_system else {},
        default_folders=_default_folders() if uses_system else own,
        tool_roots=tuple(Folder(os.path.abspath(r), via) for via, r in roots.items() if r),
        program_path=_folders(variables, "PATH"),
    )
    return _with_toolkits(environment, subject)


def _folders(variables: Mapping[str, str], name: str) -> tuple[Folder, ...]:
    paths = entries(variables, name).values()
    return tuple(Folder(path, name) for path in paths if path.startswith("/"))


def _default_folders() -> tuple[Folder, ...]:
    names = (f"lib/{platform.machine()}-linux-gnu", "lib64", "lib")
    return tuple(Folder(f"{top}/{name}", FROM_DEFAULTS) for name in names for top in ("", "/usr"))


def _with_toolkits(environment: Environment, subject: Subject) -> Environment:
    """XLA also tries the machine's toolkit. The compile step shows which copy it really takes."""
    tools = subject.framework.tools if subject.framework else ()
    if not any(
        find_tool(environment, subject, b, t).failed for b in subject.backends for t in tools
    ):
        return environment
    toolkits = (Folder(path, "the machine's CUDA toolkit") for path in _TOOLKITS)
    return replace(environment, tool_roots=(*environment.tool_roots, *toolkits))
