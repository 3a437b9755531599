"""Reports to standard output or a file; complaints to standard error."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from recipe_lint.support.cache import replacing
from recipe_lint.support.errors import CheckError, redact
from recipe_lint.support.text import printable


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return bool(sys.stdout) and sys.stdout.isatty()


def complain(message: str) -> None:
    with suppress(OSError):
        print(f"recipe-lint: error: {printable(redact(message))}", file=sys.stderr)


def emit(text: str, path: Path | None = None) -> None:
    try:
        if path is None or str(path) == "-":
            _to_standard_output(text)
        elif path.exists() and not path.is_file():
            path.write_bytes(_encode(text, "utf-8"))
        else:
            with replacing(path.resolve()) as file:
                file.write(_encode(text, "utf-8"))
    except OSError as error:
        raise CheckError(f"cannot write {path or 'the report'}: {error.strerror}") from None


def _encode(text: str, encoding: str) -> bytes:
    return text.encode(encoding, "backslashreplace")


def _to_standard_output(text: str) -> None:
    if sys.stdout is None:
        return
    pending = memoryview(_encode(text, sys.stdout.encoding))
    # A reader that has seen enough does not change the verdict.
    with suppress(BrokenPipeError):
        while pending:
            pending = pending[os.write(sys.stdout.fileno(), pending) :]
