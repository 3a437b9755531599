"""Our end of rattler_worker.py. A run keeps one worker, which then reads each index only once."""

import json
import os
import tempfile
from collections.abc import Mapping
from functools import partial
from multiprocessing.connection import Pipe
from typing import Any

from recipe_lint.support.processes import Child, Watchdog, python_worker
from recipe_lint.support.runs import kept
from recipe_lint.support.text import decode

Message = dict[str, Any]

_WATCH_SECONDS = 0.1


class WorkerError(Exception):
    def __init__(self, message: str, is_final: bool = False) -> None:
        super().__init__(message)
        # Another attempt would fare no better.
        self.is_final = is_final


def ask_worker(request: Message, variables: Mapping[str, str], patience: float) -> Message:
    """`patience` is as for `Watchdog`. After a WorkerError, the next request gets a new worker."""
    with kept(frozenset(variables.items()), partial(_Worker, variables)) as worker:
        return worker.ask(request, patience)


class _Worker:
    def __init__(self, variables: Mapping[str, str]) -> None:
        command, for_python = python_worker(f"{__package__}.rattler_worker")
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._pipe, theirs = Pipe()
        with theirs:
            everything = {**variables, **for_python}
            self._child = Child(command, self._output, everything, stdin=theirs.fileno())

    def ask(self, request: Message, patience: float) -> Message:
        is_alive = Watchdog(patience)
        try:
            self._pipe.send_bytes(json.dumps(request).encode())
            while not self._pipe.poll(_WATCH_SECONDS):
                if not is_alive(self._child.process.pid):
                    raise WorkerError(f"the server gave no answer for {2 * patience:.0f} s", True)
            answer: Message = json.loads(self._pipe.recv_bytes())
        except (EOFError, ConnectionError):
            self._child.process.wait()
            raise WorkerError(f"py-rattler {self._child.end()}: {self._last_line()}") from None
        if "error" in answer:
            raise WorkerError(answer["error"], "is_final" in answer)
        return answer

    def close(self) -> None:
        self._child.end()
        self._pipe.close()
        self._output.close()

    def _last_line(self) -> str:
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - 4096))
        return decode(self._output.read()).strip().rpartition("\n")[2]
