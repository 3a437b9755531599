"""The probe's variables: nothing of the machine's leaks in, but the way to the driver stays."""

import os
from collections.abc import Mapping
from pathlib import Path

from recipe_lint.frameworks.interface import frameworks
from recipe_lint.linking.analysis import Analysis
from recipe_lint.vendors.interface import vendors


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
