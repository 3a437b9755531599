"""A probe's variables: isolated from the machine for `check`, and the user's own for `doctor`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from recipe_lint.frameworks.interface import frameworks
from recipe_lint.linking.analysis import Analysis
from recipe_lint.vendors.interface import vendors

_SEPARATORS = {"LD_LIBRARY_PATH": "[:;]", "LD_PRELOAD": "[: ]", "PYTHONPATH": ":", "PATH": ":"}


def with_probe_defaults(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """These keep any probe from writing outside `scratch`, or taking much GPU memory."""
    result: dict[str, str | None] = {**variables, "TMPDIR": str(scratch)}
    # PYTHONSAFEPATH would keep Python from finding the probe.
    result |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONSAFEPATH": None}
    for vendor in vendors().values():
        result |= vendor.probe_variables
    for framework in frameworks().values():
        result |= framework.probe_variables
    return {name: value for name, value in result.items() if value is not None}


def isolated_variables(target: Analysis, scratch: Path) -> dict[str, str]:
    # These say which GPUs we may use, or how this machine's hardware has to be driven.
    kept = ("OPENBLAS_", *vendors()[target.subject.gpu].kept_variables)
    variables = {name: value for name, value in os.environ.items() if name.startswith(kept)}
    variables |= {"HOME": str(scratch), "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}
    if target.source.python_path:
        variables["PYTHONPATH"] = ":".join(target.source.python_path)
    # The driver's libraries are linked into one folder, which leaves their neighbours behind.
    if libraries := _driver_libraries(target):
        (scratch / "driver").mkdir()
        for name, path in libraries.items():
            (scratch / "driver" / name).symlink_to(path)
        variables["LD_LIBRARY_PATH"] = str(scratch / "driver")
    return with_probe_defaults(variables, scratch)


def _driver_libraries(target: Analysis) -> dict[str, Path]:
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    if target.source.is_hermetic:
        # Only the backend has a run path to the driver, and the probe asks the driver first.
        entries = (e for backend in target.subject.backends for e in backend.facts.run_paths)
        folders += [e for e in entries if e.startswith("/") and not target.source.tree.covers(e)]
    libraries: dict[str, Path] = {}
    for folder in (each for each in folders if os.access(each, os.R_OK)):
        for path in Path(folder).absolute().glob("lib*.so*"):
            if target.catalog.is_driver(path.name):
                libraries.setdefault(path.name, path)
    return libraries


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


def for_probe(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """All of the user's, but for those that every probe sets itself."""
    lists = {name: ":".join(entries(variables, name)) for name in _SEPARATORS if name in variables}
    return with_probe_defaults({**variables, **lists}, scratch)


def _absolute(entry: str) -> str:
    # Not `abspath`: ".." after a link leaves the link's target.
    return entry if entry.startswith(("/", "$")) else os.path.join(os.getcwd(), entry)


def without(variables: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}
