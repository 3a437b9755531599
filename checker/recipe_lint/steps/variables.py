"""A probe's variables: isolated for `check`, and the user's own for `doctor`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from recipe_lint.frameworks.interface import frameworks
from recipe_lint.linking.analysis import Analysis
from recipe_lint.support.text import matches
from recipe_lint.vendors.interface import vendors

_SEPARATORS = {"LD_LIBRARY_PATH": "[:;]", "LD_PRELOAD": "[: ]", "PYTHONPATH": ":", "PATH": ":"}


def with_probe_defaults(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """These keep any probe from writing into the environment."""
    result: dict[str, str | None] = {**variables, "TMPDIR": str(scratch)}
    # PYTHONSAFEPATH would keep Python from finding the probe.
    result |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONSAFEPATH": None}
    for framework in frameworks().values():
        result |= framework.probe_variables
    return {name: value for name, value in result.items() if value is not None}


def isolated_variables(
    target: Analysis, home: Path, libraries: Mapping[str, Path]
) -> dict[str, str]:
    """`libraries` are all that it keeps of LD_LIBRARY_PATH."""
    # These say which GPUs we may use, or how this machine's hardware has to be driven.
    vendor = vendors()[target.subject.gpu]
    kept = (name for name in os.environ if matches(name, ("OPENBLAS_*", *vendor.kept_variables)))
    variables = {n: os.environ[n] for n in kept if not matches(n, vendor.dropped_variables)}
    variables |= {"HOME": str(home), "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}
    programs = [folder.path for folder in target.environment.program_path]
    variables["PATH"] = ":".join([*programs, os.defpath])
    if target.source.python_path:
        variables["PYTHONPATH"] = ":".join(target.source.python_path)
    # They are linked into one folder, which leaves their neighbours behind.
    if libraries:
        (folder := home / ".libraries").mkdir()
        for name, path in libraries.items():
            (folder / name).symlink_to(path)
        variables["LD_LIBRARY_PATH"] = str(folder)
    return with_probe_defaults(variables, home)


def relevant(variables: Mapping[str, str], *names: str) -> dict[str, str]:
    """No other variable ever appears in a report."""
    shown = (*names, "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH")
    return {name: variables[name] for name in shown if name in variables}


def entries(variables: Mapping[str, str], name: str) -> list[str]:
    """A list's entries, spelled so that they mean the same from any working folder."""
    written = re.split(_SEPARATORS[name], variables[name]) if variables.get(name) else []
    if name == "LD_PRELOAD":
        return [_absolute(each) if "/" in each else each for each in dict.fromkeys(written) if each]
    return [_absolute(each) for each in dict.fromkeys(written)]


def with_absolute_lists(variables: Mapping[str, str]) -> dict[str, str]:
    lists = {name: ":".join(entries(variables, name)) for name in _SEPARATORS if name in variables}
    return {**variables, **lists}


def for_probe(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """All of the user's, but for those that every probe sets itself."""
    return with_probe_defaults(with_absolute_lists(variables), scratch)


def _absolute(entry: str) -> str:
    # Not `abspath`: ".." after a link leaves the link's target.
    return entry if entry.startswith(("/", "$")) else os.path.join(os.getcwd(), entry)


def without(variables: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}
