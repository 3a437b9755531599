"""Work shared out among forked processes, since reading binaries holds the interpreter's lock."""

import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any, TypeVar, cast

from recipe_lint.support.background import can_fork, start_thread
from recipe_lint.support.errors import CheckError
from recipe_lint.support.progress import progress
from recipe_lint.support.text import plural

T = TypeVar("T")

# Each job may hold a binary of a gigabyte.
_MOST_JOBS = 4
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}

# Set in each worker, which inherits it by the fork: a closure cannot be pickled.
_work: Callable[[int], Any]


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
    pool = None
    tempfile.gettempdir()  # Finding it writes a trial file, which a killed worker would leave.
    # The workers inherit the blocked signals, so a Ctrl-C reaches only us.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        try:
            context, count = multiprocessing.get_context("fork"), min(jobs, len(items))
            pool = futures.ProcessPoolExecutor(count, context, _prepare_worker, (work,))
            submitted = {pool.submit(_run, item): item for item in items}
        except (OSError, NotImplementedError):  # A limit on processes, or no semaphores.
            return {}
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        results = {}
        with progress(
            f"{verb} {plural(len(items), 'package')}", sum(map(size_of, items))
        ) as advance:
            for future in futures.as_completed(submitted):
                results[submitted[future]] = future.result()
                advance(size_of(submitted[future]))
        return results
    except futures.BrokenExecutor:
        raise CheckError("a worker process was killed; if memory ran out, try --jobs 1") from None
    finally:
        if pool:
            _kill_workers(pool)


def _prepare_worker(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115 (the parent shows the progress)
    start_thread(_exit_with_parent)


def _exit_with_parent() -> None:
    """The pool's workers would wait forever for a parent that was killed."""
    cast(multiprocessing.Process, multiprocessing.parent_process()).join()
    os._exit(1)


def _run(item: int) -> Any:
    return _work(item)


def _kill_workers(pool: Any) -> None:
    """The pool has no public way to stop running work before Python 3.14."""
    for worker in list(pool._processes.values()):
        worker.kill()
    pool._result_queue._writer.close()  # Or the pool waits for the rest of a half-sent result.
    pool.shutdown()
