"""cuDNN's parts, loaded through cuDNN itself, which needs no driver."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from functools import partial

from recipe_lint.runtime.probe.journal import Task

# cuDNN 9's parts, then cuDNN 8's. Each of these aborts the process if its part is absent.
_PARTS = ("Graph", "Ops", "Cnn", "Adv") + tuple(  # noqa: RUF005
    part + use for part in ("Ops", "Cnn", "Adv") for use in ("Infer", "Train")
)


def part_tasks(path: str | None) -> Iterator[Task]:
    """A name without a folder is that of a cuDNN that was not found, which another task reports."""
    for part in _PARTS if path and "/" in path else ():
        yield Task(f"part:cuDNN's part {part}", partial(_check, path, part))


def _check(path: str | None, part: str) -> None:
    check = getattr(ctypes.CDLL(path), f"cudnn{part}VersionCheck", None)
    status = check() if check else 0
    if status:
        raise RuntimeError(f"cudnn{part}VersionCheck returned {status}")
