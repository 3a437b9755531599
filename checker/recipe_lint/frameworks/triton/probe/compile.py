"""The compile step: a kernel through libdevice and Triton's own ptxas."""

from __future__ import annotations

import importlib
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, UnknownApiError, known_api


def tasks(plan: Plan) -> Iterator[Task]:
    programs: list[str] = []

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            programs.append(os.fsdecode(arguments[0]))

    # Each release has its own way to choose a ptxas, but all start it as a child.
    sys.addaudithook(note)
    yield Task("import:triton", import_triton, setup=True)
    for arch in plan["archs"]:
        yield Task(f"compile:sm_{arch}", partial(_compile, arch, programs))


def import_triton() -> Any:
    # A kernel from the user's cache would need no compiler.
    os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
    return importlib.import_module("triton")


def sine_kernel() -> Any:
    try:
        return importlib.import_module(f"{__package__}.kernel").sine
    except ModuleNotFoundError as error:
        raise UnknownApiError(str(error)) from error


def _compile(arch: int, programs: list[str]) -> dict[str, Any]:
    triton, kernel = importlib.import_module("triton"), sine_kernel()
    with known_api():
        target = triton.backends.compiler.GPUTarget("cuda", arch, 32)
        compiled = triton.compile(triton.compiler.ASTSource(kernel, {"x": "*fp32"}), target=target)
        tools = dict(compiled.metadata.extern_libs)
    ptxas = [path for path in programs if "ptxas" in os.path.basename(path)][-1:]
    return {"tools": {**tools, **{os.path.basename(path): path for path in ptxas}}}
