"""Work on other threads, so that the stages of a pipeline overlap."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor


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
