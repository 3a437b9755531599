"""Work shared out among forked processes, since reading binaries holds the interpreter's lock."""

import multiprocessing
import os
import signal
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import get_context
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar, cast

from recipe_lint.support.background import can_fork, start_thread
from recipe_lint.support.errors import CheckError
from recipe_lint.support.progress import progress
from recipe_lint.support.text import plural

T = TypeVar("T")

# Each job may hold a binary of a gigabyte.
_MOST_JOBS = 4
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


def default_jobs() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return min(cpus, _MOST_JOBS)


def map_in_processes(
    work: Callable[[int], T],
    items: Sequence[int],
    jobs: int,
    verb: str = "Checking",
    size_of: Callable[[int], int] = lambda item: 1,
) -> dict[int, T]:
    """Each item's result, or no result at all if this process cannot have workers.

    Workers are killed without warning, so `work` must leave nothing to clean up.
    """
    if jobs < 2 or not items or not can_fork() or multiprocessing.current_process().daemon:
        return {}
    tempfile.gettempdir()  # Finding it writes a trial file, which a killed worker would leave.
    workers: dict[Connection, BaseProcess] = {}
    try:
        # The workers inherit the blocked signals, so a Ctrl-C reaches only us.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            for _ in range(min(jobs, len(items))):
                ours, theirs = Pipe()
                worker = get_context("fork").Process(target=_serve, args=(work, theirs))
                with theirs:
                    worker.start()
                workers[ours] = worker
        except OSError:  # A limit on processes.
            return {}
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        results, label = {}, f"{verb} {plural(len(items), 'package')}"
        with progress(label, sum(map(size_of, items))) as advance:
            for item, result in _share_out(items, list(workers)):
                results[item] = result
                advance(size_of(item))
        return results
    finally:
        for each in workers.values():
            each.kill()
            each.join()


def _share_out(items: Sequence[int], idle: list[Connection]) -> Iterator[tuple[int, Any]]:
    """The standard library's pools either cannot stop running work, or miss a worker's death."""
    pending, busy = deque(items), dict[Any, int]()
    while pending or busy:
        try:
            while pending and idle:
                busy[pipe := idle.pop()] = pending.popleft()
                pipe.send(busy[pipe])
            idle.append(pipe := cast(Connection, wait(busy)[0]))
            result, error = pipe.recv()
        except (EOFError, OSError):
            raise CheckError(
                "a worker process was killed; if memory ran out, try --jobs 1"
            ) from None
        if error:
            raise error
        yield busy.pop(pipe), result


def _serve(work: Callable[[int], Any], pipe: Connection) -> None:
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115 (the parent shows the progress)
    start_thread(_exit_with_parent)
    while True:
        try:
            pipe.send((work(pipe.recv()), None))
        except Exception as error:
            pipe.send((None, error))


def _exit_with_parent() -> None:
    """A worker would otherwise outlive a parent that was killed."""
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(1)
