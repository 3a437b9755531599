"""pip, unable to run any package's code: `python -I pip_worker.py FOLDER ARGUMENTS...`.

It runs under the new environment's Python, with the user's variables and outside the sandbox.
FOLDER holds a copy of pip.
"""

import os
import runpy
import sys

NOT_BUILT = "recipe-lint builds nothing"


def _refuse_programs(event: str, details: "tuple[object, ...]") -> None:
    """pip builds an sdist that a URL names, even under --only-binary, and always in a child."""
    if event == "subprocess.Popen" and os.path.basename(str(details[0])) != "keyring":
        raise PermissionError(NOT_BUILT)


if __name__ == "__main__":
    # pip imports some modules only after installing, when a wheel could have replaced them.
    standard_library = [each for each in sys.path if not each.endswith("-packages")]
    sys.path[:] = [sys.argv.pop(1), *standard_library]
    sys.addaudithook(_refuse_programs)
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
