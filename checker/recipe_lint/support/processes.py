"""Child processes that never outlive us, and never make us wait for ever."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from recipe_lint.support.graphs import reachable

_MARKER = "RECIPE_LINT_JOB"
_POLL_SECONDS = 0.02
_SECONDS_TO_DIE = 5


class Ending(NamedTuple):
    # Negative for a signal; None if the child was stopped for taking too long.
    status: int | None
    # The process id of a child that even SIGKILL did not end, as happens inside a GPU driver.
    survivor: int | None = None

    def __str__(self) -> str:
        if self.survivor:
            return f"hung, and process {self.survivor} could not be killed"
        if self.status is None:
            return "hung, and was killed at the time limit"
        if self.status >= 0:
            return f"ended with exit status {self.status}"
        names = {int(number): number.name for number in signal.Signals}
        return f"crashed with {names.get(-self.status, 'a signal')} (signal {-self.status})"


def run_child(
    command: Sequence[str],
    log: Path,
    variables: Mapping[str, str],
    keep_waiting: Callable[[], bool] = lambda: True,
) -> Ending:
    """Run in the folder of `log`, which gets all output. No descendant is left afterwards."""
    marker = os.urandom(8).hex()
    with log.open("wb") as output:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            env={**variables, _MARKER: marker},
            start_new_session=True,
        )
    try:
        while child.poll() is None and keep_waiting():
            time.sleep(_POLL_SECONDS)
        status = child.poll()
    finally:
        died = _kill_all(child, marker)
    return Ending(status, None if died else child.pid)


def _kill_all(child: "subprocess.Popen[bytes]", marker: str) -> bool:
    family = _descendants(child.pid) if child.poll() is None else []
    _kill([-child.pid, *family])  # A negative number is the whole process group.
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while (strays := list(_marked(marker))) or child.poll() is None:
        _kill(strays)
        if time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
    return child.poll() is not None


def _kill(pids: list[int]) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _descendants(pid: int) -> list[int]:
    family: nx.DiGraph[int] = nx.DiGraph()
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[1]
            family.add_edge(int(parent), int(path.name))
    return reachable(family, [pid])[1:]


def _marked(marker: str) -> Iterator[int]:
    """Descendants that have lost their parent and left its group still carry its variable."""
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"{_MARKER}={marker}".encode() in (path / "environ").read_bytes():
                yield int(path.name)


def tail(log: Path, most_bytes: int = 256 * 1024, start: int = 0, end: int | None = None) -> str:
    """The last part of a file, or of the bytes from `start` to `end`."""
    end = log.stat().st_size if end is None else end
    with log.open("rb") as file:
        first = file.seek(max(start, end - most_bytes))
        return file.read(max(0, end - first)).decode("utf-8", "replace")
