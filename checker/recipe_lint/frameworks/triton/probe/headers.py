"""Whether the C compiler can read Python.h, against which Triton builds its launcher."""

from __future__ import annotations

import subprocess
import sysconfig
from collections.abc import Iterator
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task


def tasks(plan: Plan) -> Iterator[Task]:
    yield Task("headers", lambda: _preprocess(plan["compiler"]))


def _preprocess(compiler: str) -> dict[str, Any]:
    # Triton names this folder. Debian's default scheme would give one under /usr/local.
    folder = sysconfig.get_path("include", "posix_prefix")
    command = [compiler, "-E", f"-I{folder}", "-xc", "-"]
    run = subprocess.run(command, input=b"#include <Python.h>\n", capture_output=True, check=False)
    return {"is_readable": run.returncode == 0, "folder": folder}
