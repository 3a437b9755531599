"""Reports to standard output or a file; complaints and the log of `-v` to standard error."""

import logging
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recipe_lint.output.common import for_log
from recipe_lint.support.cache import replacing
from recipe_lint.support.credentials import redact
from recipe_lint.support.errors import CheckError, log


def wants_colour(file: Path | None) -> bool:
    if file or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return bool(sys.stdout) and sys.stdout.isatty()


def complain(message: str, level: str = "error") -> None:
    if sys.stderr is None:  # `print` would fall back to standard output.
        return
    with suppress(OSError):
        print(f"recipe-lint: {level}: {for_log(redact(message))}", file=sys.stderr)


def is_standard_output(path: Path | None) -> bool:
    if path is None or str(path) == "-":
        return True
    try:
        return os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False


def emit(text: str, path: Path | None = None) -> None:
    try:
        if path is None or is_standard_output(path):
            _to_standard_output(text)
        elif path.exists() and not path.is_file():
            path.write_bytes(_encode(text, "utf-8"))
        else:
            with replacing(path.resolve()) as file:
                with suppress(FileNotFoundError):
                    os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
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


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(
            record.getMessage().rstrip(), "note" if record.levelno > logging.DEBUG else "debug"
        )


@contextmanager
def log_to_standard_error() -> Iterator[None]:
    """Warnings, such as of a wait, and with `-v` everything."""
    handler, level = _ToStandardError(), log.level
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
