"""What we tell the user besides a report: errors and the log, both without credentials."""

import logging
import re

_CREDENTIALS = (
    (re.compile(r"(?<=://)[^/\s]*@"), ""),
    # A password in which a slash was not escaped. What follows the colon is no port.
    (re.compile(r"(?<=://)[^/:\[]*:(?!\d+/)\S{0,256}@"), ""),
    (re.compile(r"/t/[\w.~%+=-]+"), "/t/***"),
    (re.compile(r"([?&][\w.-]+=)[^&\s'\")]+"), r"\1***"),
)
_URL = re.compile(r"(?:\b\w+://|(?<=url: )/)\S+")


def redact(text: str) -> str:
    """Take passwords, channel tokens and query values out of every URL in `text`."""

    def clean(match: re.Match[str]) -> str:
        url = match.group()
        if url.startswith("file://"):
            return url
        for pattern, replacement in _CREDENTIALS:
            url = pattern.sub(replacement, url)
        return url

    return _URL.sub(clean, text)


class CheckError(Exception):
    """The check could not be made. The message names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class NothingAppliesError(CheckError):
    """No rule applies to this target. It is listed, and counts only if nothing else was checked."""


class UnsolvableError(Exception):
    """The dependencies cannot be satisfied. The message is the solver's explanation."""


class CannotRunHereError(Exception):
    """The package may be fine, but this machine cannot run it."""


def describe(error: BaseException) -> str:
    """An exception as words for a user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


def describe_fault(error: BaseException) -> str:
    """For an exception that no input should cause."""
    return f"a fault of recipe-lint itself: {type(error).__name__}: {error}"


def _without_credentials(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


log = logging.getLogger("recipe_lint")
log.addFilter(_without_credentials)
