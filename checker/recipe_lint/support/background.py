"""Work on another thread or in another process, so that the stages of a pipeline overlap."""

import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.05


def start_thread(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def can_fork() -> bool:
    """A fork takes along the locks of other threads, but not the threads that release them."""
    return threading.active_count() == 1


def start_process(work: Callable[[], object]) -> bool:
    """False if no process can be had. `work` has to end by itself."""
    if not can_fork():
        return False
    try:
        pid = os.fork()
    except OSError:
        return False
    if not pid:
        try:
            work()
        finally:
            os._exit(0)
    start_thread(partial(_reap, pid))
    return True


def _reap(pid: int) -> None:
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)


@contextmanager
def prefetched(items: Iterable[T], depth: int) -> Iterator[Iterator[T]]:
    """Iterate `items` at most `depth` ahead of the consumer, starting at once."""
    ready: queue.Queue[tuple[T] | BaseException | None] = queue.Queue(depth)
    abandoned = threading.Event()

    def offer(message: tuple[T] | BaseException | None) -> bool:
        while not abandoned.is_set():
            with suppress(queue.Full):
                ready.put(message, timeout=_POLL_SECONDS)
                return True
        return False

    def produce() -> None:
        try:
            if all(offer((item,)) for item in items):
                offer(None)
        except BaseException as error:
            offer(error)

    def consume() -> Iterator[T]:
        while not abandoned.is_set():
            try:
                message = ready.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if message is None:
                return
            if isinstance(message, BaseException):
                raise message
            yield message[0]

    thread = start_thread(produce)
    try:
        yield consume()
    finally:
        abandoned.set()
        # A producer may itself wait on a stage that is about to be abandoned.
        thread.join(timeout=1)
