"""The entry point: finds the command, and makes every ending a clean one."""

import gc
import importlib
import io
import os
import signal
import sys
import traceback
from contextlib import suppress
from types import FrameType
from typing import NoReturn, cast

import click

from recipe_lint.output.writing import complain
from recipe_lint.support.about import VERSION
from recipe_lint.support.credentials import redact
from recipe_lint.support.errors import CheckError, describe, describe_fault
from recipe_lint.support.runs import one_run

# Each with its module, which is imported only when it runs.
_COMMANDS = {"check": "check", **{name: f"{name}.command" for name in ("doctor", "graph", "diff")}}
_COMMANDS |= {"rules": "rules", "explain": "rules", "audit": "audit.command", "cache": "cache"}
_COMMANDS |= {"simulate": "simulate"}
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"recipe_lint.commands.{_COMMANDS[cmd_name]}")
        return cast(click.Command, getattr(module, cmd_name))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[1:] and args[0] in ("-v", "--verbose") and args[1] in _COMMANDS:
            args = [args[1], args[0], *args[2:]]
        if args and args[0] not in (*_COMMANDS, "-h", "--help", "--version"):
            args = ["check", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="recipe-lint", message="%(prog)s %(version)s")
def main() -> None:
    """Check that a built CUDA package can really use a GPU.

    `recipe-lint TARGET...` is short for `recipe-lint check TARGET...`.

    Exit status: 0 no errors, 1 errors found, 2 could not check.
    """


class _Stopped(BaseException):
    """A signal, as an exception, so that children and temporary files are cleaned up."""


def _ignore_signals() -> None:
    """Another Ctrl-C must not cut the cleaning up short."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    _ignore_signals()
    raise _Stopped(number)


def _stop_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that lands in a finalizer, as imports run many of."""
    if isinstance(stopped := lost.exc_value, _Stopped):
        signal.signal(signal.SIGALRM, lambda _, frame: _stop(stopped.args[0], frame))
        signal.setitimer(signal.ITIMER_REAL, 0.001)
    else:
        sys.__unraisablehook__(lost)


def _signal_behind(error: BaseException | None) -> int | None:
    """Python and libraries wrap some exceptions in others."""
    while error and not isinstance(error, _Stopped):
        error = error.__cause__ or error.__context__
    return int(error.args[0]) if error else None


def _restart_with_utf8_names() -> None:
    """Packages name their files in UTF-8. Under ASCII, `é` on disk would never match a list."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        os.environ.setdefault("PYTHONIOENCODING", "ascii:backslashreplace")
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def run() -> NoReturn:
    _restart_with_utf8_names()
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    # Nearly all our objects live until we exit, so collecting garbage is wasted work. Doing it
    # rarely saves 10% of checking a prefix, and skipping it at the exit another 6%.
    gc.set_threshold(1_000_000)
    status = _status()
    gc.freeze()
    try:
        sys.stderr.flush()
    except OSError:
        # Python would try again at its exit, and then replace our status with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    sys.exit(status)


def _log(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(redact(text))


def _status() -> int:
    try:
        with one_run():
            try:
                sys.unraisablehook = _stop_again
                for number in _SIGNALS:
                    if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                        signal.signal(number, _stop)
                return int(main(prog_name="recipe-lint", standalone_mode=False) or 0)
            finally:
                _ignore_signals()
    except (Exception, _Stopped) as error:
        if stopped_by := _signal_behind(error):
            complain(f"stopped by {signal.Signals(stopped_by).name}")
            return 128 + stopped_by
        _explain(error)
        return 2


def _explain(error: BaseException) -> None:
    if isinstance(error, click.ClickException):
        shown = io.StringIO()
        error.show(shown)
        _log(shown.getvalue())
    elif isinstance(error, CheckError | OSError):
        complain(describe(error))
    elif isinstance(error, ModuleNotFoundError) and "recipe_lint" not in (error.name or ""):
        complain(
            f"this needs the Python module {error.name}, which is not installed with recipe-lint"
        )
    elif isinstance(error, MemoryError):
        complain("out of memory")
    else:
        if os.environ.get("RECIPE_LINT_DEBUG"):
            _log(traceback.format_exc())
        complain(
            f"{describe_fault(error)}. "
            "Please report it, with the output of a run under RECIPE_LINT_DEBUG=1"
        )
