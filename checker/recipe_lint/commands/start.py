"""The entry point. It imports nothing slow, so that Ctrl-C is handled from the first moment."""

import os
import signal


def run() -> None:
    # There is nothing to clean up until `main` has put its own handler in place.
    signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    from recipe_lint.commands import main

    main.run()
