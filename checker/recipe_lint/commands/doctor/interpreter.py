"""Which Python the user would run, what it says of itself, and the packages that it imports."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.frameworks.interface import frameworks
from recipe_lint.model.source import Source
from recipe_lint.runtime.host import Interpreter
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.support.errors import CheckError, describe

_LIBC = re.compile(r"/libc(\.so\.6|-[\d.]+\.so)$")
_ACTIVE = ("VIRTUAL_ENV", "CONDA_PREFIX")


def choose_python(given: str | None, variables: Mapping[str, str]) -> tuple[str, str]:
    """The path, with its links unresolved as a virtual environment needs, and the reason."""
    if given is not None:
        found = _python_in(f"{given}/bin") if os.path.isdir(given) else shutil.which(given)
        if not given or not found:
            raise CheckError(f"--python '{given}' is neither a program nor an environment with one")
        return os.path.abspath(found), "given with --python"
    on_path = [os.path.abspath(folder) for folder in os.get_exec_path(variables)]
    active = {os.path.abspath(f"{variables[n]}/bin"): n for n in _ACTIVE if variables.get(n)}
    # Where an active environment is on PATH, PATH decides, as it does in the user's shell.
    for folder in on_path if active.keys() & on_path else [*active, *on_path]:
        if (found := _python_in(folder)) and folder in active:
            return found, f"the active environment, by {active[folder]}"
        if found and not _is_only_ours(folder):
            return found, "the first Python on PATH"
    raise CheckError("there is no Python on PATH but recipe-lint's own; name one with --python")


def _python_in(folder: str) -> str | None:
    paths = (os.path.join(folder, name) for name in ("python", "python3"))
    return next(filter(None, map(shutil.which, paths)), None)


def _is_only_ours(folder: str) -> bool:
    """Tool runners such as uvx put the checker's private environment first on PATH."""
    is_ours = sys.prefix != sys.base_prefix and Path(folder).parent == Path(sys.prefix)
    return is_ours and not any(
        find_spec(name) for each in frameworks().values() for name in each.modules[-1:]
    )


def ask_interpreter(
    path: str, chosen_by: str, launcher: Launcher, variables: Mapping[str, str]
) -> tuple[Interpreter, Mapping[str, str]]:
    """Also LD_LIBRARY_PATH and PATH, as they are once Python runs."""
    try:
        plan = {"modules": [name for each in frameworks().values() for name in each.modules]}
        task = launcher.run("runtime.probe.interpreter", plan, variables).tasks[0]
    except OSError as error:
        raise CheckError(f"Python cannot be started: {describe(error)}") from None
    if task.outcome != "ok":
        said = "".join(f": {line[:300]}" for line in task.output.strip().splitlines()[-1:])
        raise CheckError(f"{path} does not work as Python 3.8 or later; it {task.error}{said}")
    data = task.data
    python = Interpreter(
        path=path,
        chosen_by=chosen_by,
        version=data["version"],
        executable=data["executable"],
        libc_folder=next((os.path.dirname(p) for p in task.mapped if _LIBC.search(p)), None),
        prefix=os.path.realpath(data["prefix"]),
        folders=tuple(dict.fromkeys(map(os.path.realpath, data["folders"]))),
        modules=data["modules"],
    )
    return python, data["search_paths"]


@dataclass(frozen=True, eq=False)
class _Imported(Source):
    # The files of distributions that an earlier one of the same name hides.
    hidden: frozenset[str] = frozenset()

    def in_site(self, pattern: str) -> list[str]:
        return [path for path in super().in_site(pattern) if path not in self.hidden]


def read_installation(python: Interpreter) -> Source:
    tree, everyone = DiskTree(), ecosystems().values()
    packages, hidden = [], set[str]()
    first_folder: dict[str, str] = {}
    for folder in python.folders:
        answers = (each.reader.installed_in(tree, python.prefix, folder) for each in everyone)
        for package in next((answer for answer in answers if answer is not None), ()):
            # Two in one folder overwrite each other, which is for the rules to see.
            if first_folder.setdefault(package.key, folder) == folder:
                packages.append(package)
            else:
                hidden.update(package.paths)
    manager = next(each for each in everyone if each.reader.manages(python.prefix))
    return _Imported(
        label=python.path,
        ecosystem=manager.name,
        tree=tree,
        packages=tuple(packages),
        prefix=python.prefix,
        site_folders=python.folders,
        python=python.executable,
        activation=manager.reader.activation(python.prefix),
        hidden=frozenset(hidden.difference(*(package.paths for package in packages))),
    )
