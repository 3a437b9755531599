"""Python source, as it is followed for the libraries that it loads."""

import re

from recipe_lint.binaries.python_loads import Follower

_FILES = {"demo": "/site/demo/__init__.py", "demo.part": "/site/demo/part.py"}
_FILES["demo.core"] = "/site/demo/core.so"
_SOURCE = b"""
import ctypes, glob, os.path, sys
from contextlib import suppress
from pathlib import Path
from .part import *
from .. import other as _
NAMES: list = ["liba.so", f"lib{sys.argv[1]}.so", "lib%s.so" % "b", "lib{}.so".format(1)]
class Loader:
    def __init__(self, name, *rest, mode=ctypes.RTLD_GLOBAL | 2):
        if not sys.platform.startswith("linux") or name == "x":
            return
        ctypes.CDLL(str(Path(__file__).parent.resolve() / "lib" / name), mode=mode)
def find(folder=os.path.dirname(__file__)):
    found = [os.path.join(folder, x) for x in os.listdir(folder) if x]
    found += glob.glob(folder + "/*.so")
    found.append({"a": NAMES[0]}["a"] if found else find())
    return found
for a, b in [find(), NAMES]:
    try:
        Loader(a)
    except OSError:
        with suppress(OSError):
            ctypes.cdll.LoadLibrary(b or a)
from . import core
"""


def seeds() -> list[bytes]:
    """The source, cut before each of its top-level statements."""
    return [_SOURCE[: match.start()] for match in re.finditer(rb"\n(?=\w|\Z)", _SOURCE)]


def parse(data: bytes) -> None:
    text = data.decode("utf-8", "replace")
    follower = Follower(_FILES.get, lambda path: text)
    follower.import_modules(["demo"])
    follower.call_every_function()
    assert all(isinstance(path, str) for load in follower.loads for path in load.paths)
