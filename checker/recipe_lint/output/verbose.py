"""The log of `-v`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from recipe_lint.output.writing import complain
from recipe_lint.support.log import log


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage().rstrip(), "debug")


@contextmanager
def log_to_standard_error() -> Iterator[None]:
    handler, level = _ToStandardError(), log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
