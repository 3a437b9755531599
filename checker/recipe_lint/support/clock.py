"""When this run began. What a server said since then need not be asked again."""

import time

_started = time.time_ns()


def start_run() -> None:
    """A program may call `check` many times, and each call is a run of its own."""
    global _started
    _started = time.time_ns()


def run_started() -> int:
    """In nanoseconds since the epoch."""
    return _started
