"""Where this Python lives and what it would import, without importing any of it."""

from __future__ import annotations

import importlib.util
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .journal import Plan, Task

# `-m` has put the folder that holds `recipe_lint` on the path.
_OWN_FOLDER = str(Path(__file__).parents[3])


def tasks(plan: Plan) -> Iterator[Task]:
    yield Task("interpreter", lambda: _describe(plan["modules"]))


def _describe(modules: list[str]) -> dict[str, Any]:
    folders = [path for path in sys.path if os.path.isdir(path) and path != _OWN_FOLDER]
    specs = {name: importlib.util.find_spec(name) for name in modules}
    return {
        "version": platform.python_version(),
        # A wrapper, as in Nix, starts another program than itself, and may add to the paths.
        "executable": os.path.realpath("/proc/self/exe"),
        "search_paths": {n: os.environ[n] for n in ("LD_LIBRARY_PATH", "PATH") if n in os.environ},
        "prefix": sys.prefix,
        "folders": folders,
        "modules": {name: spec.origin for name, spec in specs.items() if spec and spec.origin},
    }
