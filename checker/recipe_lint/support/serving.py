"""One of our modules as a process that answers requests in JSON. A run starts each only once."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from recipe_lint.support.processes import Child, Ending
from recipe_lint.support.runs import idle_workers
from recipe_lint.support.text import decode

Message = dict[str, Any]

_PYTHON_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
_WATCH_SECONDS = 0.1
_OUTPUT_BYTES = 64 * 1024


class WorkerEndedError(Exception):
    def __init__(self, ending: Ending, output: str) -> None:
        super().__init__(f"{ending}: {output.strip().rpartition(chr(10))[2]}".rstrip(": "))
        self.ending, self.output = ending, output


def ask_worker(
    module: str,
    request: Message,
    variables: Mapping[str, str],
    keep_waiting: Callable[[int], bool] = lambda pid: True,
) -> Message:
    """`module` is a program that calls `serve`.

    A worker that answers with an "error" is killed, since its threads may still be writing files.
    The next request then gets a new one, as it does after a WorkerEndedError.
    """
    # With the process id, since a fork must not use its parent's.
    idle, key = idle_workers.get(), (os.getpid(), module, frozenset(variables.items()))
    worker: _Worker = (idle or {}).pop(key, None) or _Worker(module, variables)
    with ExitStack() as cleanup:
        cleanup.callback(worker.close)
        answer = worker.ask(request, keep_waiting)
        if idle is not None and "error" not in answer:
            idle[key] = worker
            cleanup.pop_all()
    return answer


def serve(answer: Callable[[Message], Message]) -> NoReturn:
    """The worker's side. Its standard input is the connection."""
    pipe = Connection(sys.stdin.fileno())
    while True:
        try:
            request = json.loads(pipe.recv_bytes())
        except EOFError:
            os._exit(0)  # Native threads can crash an interpreter that is shutting down.
        pipe.send_bytes(json.dumps(answer(request)).encode())


class _Worker:
    def __init__(self, module: str, variables: Mapping[str, str]) -> None:
        # Wrappers such as Nix's put our dependencies on sys.path alone.
        own = {"PYTHONPATH": ":".join(folder for folder in sys.path if folder.startswith("/"))}
        # The Pythons of clusters and of setup-python find their library only by such a variable.
        own |= {name: os.environ[name] for name in _PYTHON_VARIABLES if name in os.environ}
        command = [sys.executable, "-P", "-m", module]
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._pipe, theirs = Pipe()
        with theirs:
            self._child = Child(command, self._output, {**variables, **own}, stdin=theirs.fileno())

    def ask(self, request: Message, keep_waiting: Callable[[int], bool]) -> Message:
        process = self._child.process
        try:
            self._pipe.send_bytes(json.dumps(request).encode())
            while keep_waiting(process.pid):
                if self._pipe.poll(_WATCH_SECONDS):
                    return dict(json.loads(self._pipe.recv_bytes()))
        except (EOFError, OSError):
            process.wait()
        ending = self._child.end()
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
        raise WorkerEndedError(ending, decode(self._output.read()))

    def close(self) -> None:
        self._child.end()
        self._pipe.close()
        self._output.close()
