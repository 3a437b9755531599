"""What glibc's loader says of a process under LD_DEBUG=files."""

import os
import re
from pathlib import Path

from recipe_lint.support import limits
from recipe_lint.support.processes import tail

# Before a library's constructors, and after all those of one dlopen or of a program's start.
_EVENT = re.compile(r"(?m)^ *\d+:\t(?:calling init: (.+)|opening file=|transferring control)")


class LoaderLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def start(self) -> dict[str, str]:
        """The variables for a process, whose log takes the place of any earlier one."""
        for file in self._files():
            file.unlink()
        return {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(self._folder / "loader")}

    def initialised(self) -> frozenset[str]:
        """The real paths of the libraries that got as far as their constructors."""
        return frozenset(map(os.path.realpath, filter(None, self._events())))

    def unfinished(self) -> str | None:
        """The library whose constructors were running at the end."""
        return next((os.path.normpath(path) for path in self._events()[-1:] if path), None)

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("loader.*"), key=lambda file: file.stat().st_mtime_ns)

    def _events(self) -> list[str]:
        return [
            each for file in self._files() for each in _EVENT.findall(tail(file, 4 * limits.MIB))
        ]
