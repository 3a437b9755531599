"""The compile step: a kernel with CuPy's and CUDA's headers, through CuPy's own NVRTC."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, known_api, mapped_as
from recipe_lint.vendors.nvidia.probe import nvrtc

from . import load

_HEADER = "cuda_fp16.h"
_SOURCE = f"""#include <cupy/carray.cuh>
#include <{_HEADER}>
extern "C" __global__ void sine(float *x) {{ x[threadIdx.x] = sinf(x[threadIdx.x]); }}
"""


def tasks(plan: Plan) -> Iterator[Task]:
    yield Task("import:cupy", partial(importlib.import_module, "cupy"), setup=True)
    yield Task("library:NVRTC", partial(load.use, "NVRTC"), setup=True)
    for arch in plan["archs"]:
        yield Task(f"compile:sm_{arch}", partial(_compile, arch))


def _compile(arch: int) -> dict[str, Any]:
    cupy, option = (
        importlib.import_module("cupy"),
        nvrtc.arch_option(mapped_as("libnvrtc") or "", arch),
    )
    with known_api():
        # The public functions ask the driver for the GPU.
        options = cupy._core.core.assemble_cupy_compiler_options(())
        options += getattr(cupy.cuda.compiler, "_get_extra_include_dir_opts", tuple)()
        method = "cubin" if "sm_" in option else "ptx"
        cupy.cuda.compiler._NVRTCProgram(_SOURCE, "sine.cu", method=method).compile(
            (*options, option)
        )
    headers = (os.path.join(each[2:], _HEADER) for each in options if each.startswith("-I"))
    header = next(filter(os.path.exists, headers), None)
    return {"tools": {_HEADER: header}} if header else {}
