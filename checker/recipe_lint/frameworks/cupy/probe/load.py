"""The load step: each library, through CuPy's own loader. Importing CuPy loads almost none."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.frameworks.generic.probe import load
from recipe_lint.runtime.probe.journal import Plan, Task, known_api

_LIBS = "cupy_backends.cuda.libs"
# By title: the package and module that bind it, and a function that needs no driver.
_BINDINGS = {
    "NVRTC": (_LIBS, "nvrtc", "getVersion"),
    "cuBLAS": (_LIBS, "cublas", None),
    "cuFFT": ("cupy.cuda", "cufft", "getVersion"),
    "cuRAND": (_LIBS, "curand", "getVersion"),
    "cuSOLVER": (_LIBS, "cusolver", "_getVersion"),
    "cuSPARSE": (_LIBS, "cusparse", None),
}


def tasks(plan: Plan) -> Iterator[Task]:
    titles = [title for title in _BINDINGS if title not in plan["optional"]]
    return load.tasks(plan, (Task(f"library:{each}", partial(use, each)) for each in titles))


def use(title: str) -> Any:
    package, name, function = _BINDINGS[title]
    with known_api():
        # As `from package import name`. Importing the module by its full name skips CuPy's loader.
        module = getattr(__import__(package, fromlist=[name]), name)
        return getattr(module, function)() if function else None
