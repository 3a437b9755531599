"""Where this Python lives and what it would import, without importing any of it."""

from __future__ import annotations

import importlib.util
import os
import platform
import sys
from typing import Any, Iterator

from .journal import Plan, Task


def tasks(plan: Plan) -> Iterator[Task]:
    yield Task("interpreter", _describe)


def _describe() -> dict[str, Any]:
    # `-m` has put the probe's own folder on the path.
    folders = [path for path in sys.path if os.path.isdir(path) and not os.path.samefile(path, ".")]
    specs = {name: importlib.util.find_spec(name) for name in ("jax", "jaxlib")}
    return {
        "version": platform.python_version(),
        "executable": sys.executable,
        "prefix": sys.prefix,
        "folders": folders,
        "modules": {name: spec.origin for name, spec in specs.items() if spec and spec.origin},
    }
