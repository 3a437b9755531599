"""Child processes that never outlive us, and never make us wait for ever."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from recipe_lint.support.errors import log
from recipe_lint.support.graphs import reachable

_MARKER = "RECIPE_LINT_JOB"
_POLL_SECONDS = 0.02
_SECONDS_TO_DIE = 5
_PR_SET_PDEATHSIG = 1
# Only Linux has it. It is looked up now, since a forked child must not wait for any lock.
_prctl = getattr(ctypes.CDLL(None), "prctl", None)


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


class Watchdog:
    """Gives up on a child that waits for a server, where it has no limit itself.

    A child that works uses the CPU or writes. One that does neither for `patience` seconds is
    mentioned, and is given as long again.
    """

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._seen, self._since, self._has_warned = (0, 0), time.monotonic(), False

    def __call__(self, pid: int) -> bool:
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            ticks = int(fields[11]) + int(fields[12])
            written = int(Path(f"/proc/{pid}/io").read_bytes().split()[3])
        except (OSError, IndexError):
            return True  # Only Linux tells.
        # Timers alone cost a few ticks and bytes.
        if ticks - self._seen[0] > 50 or written - self._seen[1] > 64 * 1024:
            self._seen, self._since, self._has_warned = (ticks, written), time.monotonic(), False
        idle = time.monotonic() - self._since
        if idle > self._patience and not self._has_warned:
            log.warning("no answer from the server for %.0f s; waiting as long again", idle)
            self._has_warned = True
        return idle < 2 * self._patience


class Child:
    def __init__(
        self,
        command: Sequence[str],
        output: IO[bytes],
        variables: Mapping[str, str],
        cwd: Path = Path("/"),
        stdin: int = subprocess.DEVNULL,
        confine: Callable[[], None] | None = None,
    ) -> None:
        """The child calls `confine` before it becomes the command."""

        def prepare() -> None:
            # It ends with us even if we are killed, and so cannot stop it ourselves.
            if _prctl:
                _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
            if confine:
                confine()

        self._marker = os.urandom(8).hex()
        self.process = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=output,
            stderr=output,
            cwd=cwd,
            env={**variables, _MARKER: self._marker},
            start_new_session=True,
            preexec_fn=prepare,
        )

    def end(self) -> Ending:
        """Kills it if it still runs. No descendant is left afterwards."""
        child, status = self.process, self.process.poll()
        family = _descendants(child.pid) if status is None else []
        _kill([-child.pid, *family])  # A negative number is the whole process group.
        with suppress(subprocess.TimeoutExpired):
            child.wait(_POLL_SECONDS)  # It usually dies at once, which spares the sleep below.
        deadline = time.monotonic() + _SECONDS_TO_DIE
        while (strays := list(_marked(self._marker))) or child.poll() is None:
            _kill(strays)
            if time.monotonic() > deadline:
                break
            time.sleep(_POLL_SECONDS)
        return Ending(status, child.pid if child.poll() is None else None)


def run_child(
    command: Sequence[str],
    output_file: Path,
    variables: Mapping[str, str],
    keep_waiting: Callable[[int], bool] = lambda pid: True,
    confine: Callable[[], None] | None = None,
) -> Ending:
    """Run in the folder of `output_file`."""
    with output_file.open("wb") as output:
        child = Child(command, output, variables, output_file.parent, confine=confine)
    try:
        while child.process.poll() is None and keep_waiting(child.process.pid):
            time.sleep(_POLL_SECONDS)
    finally:
        ending = child.end()
    return ending


def _kill(pids: list[int]) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _descendants(pid: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(path.name))
    return reachable([pid], children.get)[1:]


def _marked(marker: str) -> Iterator[int]:
    """Descendants that have lost their parent and left its group still carry its variable."""
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"{_MARKER}={marker}".encode() in (path / "environ").read_bytes():
                yield int(path.name)


def tail(path: Path, most_bytes: int = 256 * 1024, start: int = 0, end: int | None = None) -> str:
    """The last part of a file, or of the bytes from `start` to `end`."""
    end = path.stat().st_size if end is None else end
    with path.open("rb") as file:
        first = file.seek(max(start, end - most_bytes))
        return file.read(max(0, end - first)).decode("utf-8", "replace")
