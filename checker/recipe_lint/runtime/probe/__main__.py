"""Run the step that a JSON file describes."""

import faulthandler
import importlib
import json
import os
import resource
import sys

from .journal import run_tasks


def main() -> None:
    with open(sys.argv[1], encoding="ascii") as file:
        plan = json.load(file)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    # The loader's log is of this process alone.
    os.environ.pop("LD_DEBUG", None)
    # Some packages write into the working folder. Python has already put ours on its path.
    os.chdir(os.environ["TMPDIR"])
    step = importlib.import_module(plan["step"])
    run_tasks(step.tasks(plan), plan)
    # A backend that has failed can hang in its destructors.
    os._exit(0)


if __name__ == "__main__":
    main()
