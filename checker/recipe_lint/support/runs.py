"""What is slow to start, and so is kept until the run ends: a command, or a call of `check`."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar


class Resource(Protocol):
    def close(self) -> object: ...


R = TypeVar("R", bound=Resource)

_idle: ContextVar[dict[Hashable, Any]] = ContextVar("idle")


@contextmanager
def one_run() -> Iterator[None]:
    token = _idle.set({})
    try:
        yield
    finally:
        for resource in _idle.get().values():
            resource.close()
        _idle.reset(token)


@contextmanager
def kept(key: Hashable, start: Callable[[], R]) -> Iterator[R]:
    """The same resource for each block of a run. It is closed if a block raises, or with no run."""
    idle, key = _idle.get(None), (os.getpid(), key)  # A fork must not use its parent's.
    resource = (idle or {}).pop(key, None) or start()
    try:
        yield resource
    except BaseException:
        resource.close()
        raise
    if idle is None:
        resource.close()
    else:
        idle[key] = resource
