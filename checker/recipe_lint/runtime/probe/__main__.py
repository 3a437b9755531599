"""Run the step that a JSON file describes."""

import contextlib
import faulthandler
import importlib
import json
import os
import resource
import signal
import sys

from .journal import run_tasks

_PR_SET_PDEATHSIG = 1


def _end_with_the_checker() -> None:
    """Even if that is killed, and so cannot stop a probe that hangs."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        importlib.import_module("ctypes").CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def main() -> None:
    with open(sys.argv[1], encoding="ascii") as file:
        plan = json.load(file)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    _end_with_the_checker()
    step = importlib.import_module(plan["step"])
    run_tasks(step.tasks(plan), plan)
    # A backend that has failed can hang in its destructors.
    os._exit(0)


if __name__ == "__main__":
    main()
