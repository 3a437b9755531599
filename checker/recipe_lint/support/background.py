"""Work on other threads, so that the stages of a pipeline overlap."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from recipe_lint.support.progress import progress

T = TypeVar("T")
R = TypeVar("R")

_CONNECTIONS = 8


def start_thread(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def can_fork() -> bool:
    """A fork copies the locks that other threads hold, and nothing would ever release them."""
    return threading.active_count() == 1


def prefetched(chunks: Iterator[bytes], depth: int) -> Generator[bytes, None, None]:
    """The same chunks, which a thread produces up to `depth` ahead. None of them may be empty."""
    pool = ThreadPoolExecutor(1)
    try:
        ahead = deque(pool.submit(next, chunks, b"") for _ in range(depth))
        while chunk := ahead.popleft().result():
            ahead.append(pool.submit(next, chunks, b""))
            yield chunk
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_threads(doing: str, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """For work that waits for a server."""
    pool, results = ThreadPoolExecutor(_CONNECTIONS), []
    try:
        with progress(doing, len(items)) as advance:
            for result in pool.map(work, items):
                results.append(result)
                advance(1)
    finally:
        # After an error nothing is worth waiting for. Otherwise a later fork needs them gone.
        pool.shutdown(wait=len(results) == len(items), cancel_futures=True)
    return results
