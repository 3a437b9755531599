"""Ask the driver how many GPUs there are, without jaxlib."""

from __future__ import annotations

import ctypes
from typing import Any, Iterator

from .journal import Plan, Task


def tasks(plan: Plan) -> Iterator[Task]:
    yield Task("driver", _count)


def _count() -> dict[str, Any]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return {"status": None, "count": 0}
    count = ctypes.c_int(0)
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return {"status": status, "count": count.value}
