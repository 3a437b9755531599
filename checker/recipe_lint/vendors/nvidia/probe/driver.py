"""The driver alone, call by call: open it, start it, and make a context on each GPU."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task

# CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR in cuda.h.
_MAJOR, _MINOR = 75, 76


def tasks(plan: Plan) -> Iterator[Task]:
    driver = _Driver()
    yield Task("open", partial(driver.open, plan["library"]), setup=True)
    yield Task("init", driver.start, setup=True)
    for index in range(driver.count):
        yield Task(f"describe:{index}", partial(driver.describe, index))
    for index in range(driver.count if plan["contexts"] else 0):
        yield Task(f"context:{index}", partial(driver.make_context, index))


def gpu_names() -> list[str]:
    """For a framework that cannot count the GPUs itself."""
    driver = _Driver()
    driver.open("libcuda.so.1")
    return [driver.describe(index)["name"] for index in range(driver.start()["count"])]


class _Driver:
    def __init__(self) -> None:
        self.library: Any = None
        self.count = 0

    def open(self, name: str) -> dict[str, Any]:
        self.library = ctypes.CDLL(name)
        # This one call needs no cuInit.
        has_version = hasattr(self.library, "cuDriverGetVersion")
        return {"cuda": self._number("cuDriverGetVersion") if has_version else 0}

    def start(self) -> dict[str, Any]:
        count = ctypes.c_int(0)
        status = self.library.cuInit(0) or self.library.cuDeviceGetCount(ctypes.byref(count))
        self.count = count.value
        return {"status": status, "count": self.count}

    def describe(self, index: int) -> dict[str, Any]:
        device, name = self._number("cuDeviceGet", index), ctypes.create_string_buffer(256)
        self.library.cuDeviceGetName(name, len(name) - 1, device)
        major, minor = (self._number("cuDeviceGetAttribute", a, device) for a in (_MAJOR, _MINOR))
        return {"name": name.value.decode("utf-8", "replace"), "arch": 10 * major + minor}

    def make_context(self, index: int) -> dict[str, Any]:
        """The primary context, which is the one that frameworks use."""
        device, context = self._number("cuDeviceGet", index), ctypes.c_void_p()
        status = self.library.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
        if status == 0 and hasattr(self.library, "cuDevicePrimaryCtxRelease_v2"):
            self.library.cuDevicePrimaryCtxRelease_v2(device)
        return {"status": status}

    def _number(self, function: str, *arguments: int) -> int:
        """What a call writes to its first argument; zero if it fails."""
        result = ctypes.c_int(0)
        status = getattr(self.library, function)(ctypes.byref(result), *arguments)
        return 0 if status else result.value
