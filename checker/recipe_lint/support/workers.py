"""Work shared out among forked processes, since reading binaries holds the interpreter's lock."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn, TypeVar, cast

from recipe_lint.support.background import can_fork
from recipe_lint.support.progress import progress

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")

# Each job may hold a binary of a gigabyte.
_MOST_JOBS = 4
_STOPPING = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


def default_jobs() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return min(cpus, _MOST_JOBS)


def map_in_processes(work: Callable[[int], T], items: Sequence[int], jobs: int) -> dict[int, T]:
    """The results that could be had. The caller does the rest itself, and so sees any error.

    Workers are killed without warning, so `work` must leave nothing to clean up.
    """
    if jobs < 2 or not can_fork():
        return {}
    workers: dict[Connection, int] = {}
    try:
        with suppress(OSError):  # A limit on processes leaves fewer workers.
            for _ in range(min(jobs, len(items))):
                _start(work, workers)
        return _share_out(items, list(workers))
    finally:
        for connection, pid in workers.items():
            connection.close()
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _start(work: Callable[[int], object], workers: "dict[Connection, int]") -> None:
    from multiprocessing.connection import Pipe

    ours, theirs = Pipe()
    # Blocked until the worker is on the list. In the worker they stay so: its parent ends it.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
    try:
        if pid := os.fork():
            workers[ours] = pid
        else:
            _serve(work, theirs, [ours, *workers])
    finally:
        theirs.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(
    work: Callable[[int], object], connection: "Connection", inherited: "list[Connection]"
) -> NoReturn:
    try:
        # Left open, they would keep a worker waiting for a parent that was killed.
        for each in inherited:
            each.close()
        with open(os.devnull, "w") as sys.stderr:  # The parent shows the progress.
            while True:
                item = connection.recv()
                connection.send((item, work(item)))
    finally:
        os._exit(0)


def _share_out(items: Sequence[int], idle: "list[Connection]") -> dict[int, T]:
    from multiprocessing.connection import wait

    pending = list(reversed(items))
    busy: list[Connection] = []
    results: dict[int, T] = {}
    with progress(f"Checking {len(items)} packages", len(items)) as advance:
        while busy or (idle and pending):
            while idle and pending:
                busy.append(idle.pop())
                with suppress(OSError):
                    busy[-1].send(pending.pop())
            for connection in cast("list[Connection]", wait(busy)):
                busy.remove(connection)
                with suppress(EOFError, OSError):
                    item, result = connection.recv()
                    results[item] = result
                    idle.append(connection)
                    advance(1)
    return results
