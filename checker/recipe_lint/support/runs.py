"""A run is a command, or a call of `check`. It keeps the workers of serving.py until it ends.

Every command imports this at its start, so it stands apart from that slower module.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# Those that wait for another request. Outside a run there is None, and no worker is kept.
idle_workers: ContextVar[dict[Hashable, Any] | None] = ContextVar("idle_workers", default=None)


@contextmanager
def one_run() -> Iterator[None]:
    workers: dict[Hashable, Any] = {}
    token = idle_workers.set(workers)
    try:
        yield
    finally:
        for worker in workers.values():
            worker.close()
        idle_workers.reset(token)
