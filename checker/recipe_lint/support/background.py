"""Run a producer on its own thread, so that the stages of a pipeline overlap."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.05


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

    thread = threading.Thread(target=produce, daemon=True)
    thread.start()
    try:
        yield consume()
    finally:
        abandoned.set()
        # A producer may itself wait on a stage that is about to be abandoned.
        thread.join(timeout=1)
