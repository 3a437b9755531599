"""Import a package, then import each of its extensions and open each of its libraries."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, mapped_libraries


def tasks(plan: Plan, own: Iterable[Task] = ()) -> Iterator[Task]:
    """A framework's `own` tasks come after its import."""
    yield Task("driver", partial(_provide_driver, plan["stubs_for_import"]), setup=True)
    for name in plan["main"]:
        yield Task(f"import:{name}", partial(_import, name), setup=True)
    for name in plan["imports"]:
        yield Task(f"import:{name}", partial(_import, name))
    yield from own
    loaded = set(mapped_libraries())
    for opening in plan["openings"]:
        if os.path.realpath(opening["path"]) not in loaded:
            yield Task(f"open:{opening['path']}", partial(_open, **opening), apart=True)


def _import(name: str) -> None:
    importlib.import_module(_usual_name(name))


def _usual_name(name: str) -> str:
    """A .pth file may put a folder within site-packages on the path. Names then start there."""
    inner = (path.partition("-packages/")[2].replace("/", ".") for path in sys.path)
    folder = max((each for each in inner if name.startswith(f"{each}.")), key=len, default=None)
    return name[len(folder) + 1 :] if folder else name


def _provide_driver(stubs: list[str]) -> None:
    """Python code may call the driver while it is imported, so the real one is better."""
    for stub in stubs:
        try:
            ctypes.CDLL(os.path.basename(stub))
        except OSError:
            ctypes.CDLL(stub)


def _open(path: str, stubs: list[str], package: str | None, module: str | None, **_: Any) -> None:
    """Nothing of the package's is loaded first, except by the package's own code."""
    for stub in stubs:
        ctypes.CDLL(stub)
    if not module:
        with contextlib.suppress(OSError):
            ctypes.CDLL(path, os.RTLD_NOW)
            return
    try:
        # Its users reach it through its package, whose code may load what it needs.
        if package:
            _import(package)
        # Another package may have taken over the name, as numba-cuda does that of numba.cuda.
        module = module if module and importlib.util.find_spec(_usual_name(module)) else None
    except Exception:
        # Python code often swallows the loader's error, which opening the file shows.
        module = None
    if module:
        _import(module)
    else:
        ctypes.CDLL(path, os.RTLD_NOW)
