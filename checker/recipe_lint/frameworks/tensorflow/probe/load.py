"""The load step: the call by which TensorFlow decides whether to use any GPU."""

from __future__ import annotations

import ctypes
import os
import re
import tempfile
from collections.abc import Iterator
from typing import Any

from recipe_lint.frameworks.generic.probe import load
from recipe_lint.runtime.probe.journal import Plan, Task, UnknownApiError, mapped_as, printed_by
from recipe_lint.vendors.nvidia.probe import cudnn

# DsoLoader::TryDlopenCUDALibraries, in each namespace that it has had.
_LOADERS = [
    f"_ZN{space}8internal9DsoLoader22TryDlopenCUDALibrariesEv"
    for space in ("3tsl", "15stream_executor")
]
# A status that is OK is a null pointer, or in later releases of abseil the number 1.
_OK = (0, 1)


class _Status(ctypes.Structure):
    """Too large for registers, so that it is returned through memory, as a C++ object is."""

    _fields_ = (("word", ctypes.c_size_t), ("padding", ctypes.c_size_t * 3))


def tasks(plan: Plan) -> Iterator[Task]:
    keep_out_of_home()
    # Its loader says which library it misses only at this level.
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="0", TF_CPP_VMODULE="dso_loader=2")
    return load.tasks(plan, _own() if plan["uses_gpu"] and plan["has_loader"] else ())


def keep_out_of_home() -> None:
    os.environ["KERAS_HOME"] = tempfile.mkdtemp()


def _own() -> Iterator[Task]:
    yield Task("check:TensorFlow's own loader", _open_libraries)
    yield from cudnn.part_tasks(mapped_as("libcudnn"))


def _open_libraries() -> dict[str, Any]:
    framework = ctypes.CDLL(mapped_as("libtensorflow_framework"))
    loader = next(filter(None, (getattr(framework, name, None) for name in _LOADERS)), None)
    if not loader:
        raise UnknownApiError("it exports no TryDlopenCUDALibraries")
    loader.restype = _Status
    status, log = printed_by(loader)
    if status.word not in _OK:
        raise OSError("\n".join(re.findall(r"dlerror: ([^;\n]+)", log)) or log)
    return {"shown": "its own loader opens every CUDA library"}
