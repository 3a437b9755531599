"""What we tell the user besides a report: errors and the log, both without credentials."""

import logging

from recipe_lint.support.credentials import redact, redact_url, split_login


class CheckError(Exception):
    """The check could not be made. The message names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class NothingAppliesError(CheckError):
    """No rule applies to this target. It is listed, and counts only if nothing else was checked."""


class UnsolvableError(Exception):
    """The dependencies cannot be satisfied. The message is the solver's explanation."""

    def __init__(self, explanation: str, environment: str = "run") -> None:
        super().__init__(explanation)
        # For a recipe it may also be "build" or "host".
        self.environment = environment


class CannotRunHereError(Exception):
    """The package may be fine, but this machine cannot run it."""


def require_escaped(url: str) -> None:
    """A client would take the first part of such a password for the server, and quote the rest."""
    if any(mark in split_login(url)[0] for mark in "/?# "):
        raise CheckError(
            f"{redact_url(url)} is not a valid URL; in a password write / as %2F, ? as %3F, "
            "# as %23 and a space as %20, and in a path write @ as %40"
        )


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
