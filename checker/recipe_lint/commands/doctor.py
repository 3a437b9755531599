"""`recipe-lint doctor`."""

from pathlib import Path

import click

from recipe_lint.commands.api import make_options
from recipe_lint.commands.examination import examine
from recipe_lint.commands.shared_options import output_options, verbose_option
from recipe_lint.output.diagnosis import render_json, render_markdown, render_text
from recipe_lint.output.writing import emit, wants_colour


@click.command("doctor")
@click.option(
    "--python",
    metavar="EXE",
    help="The Python, or environment, to examine instead of the active one.",
)
@output_options(
    "text",
    "markdown",
    "json",
    choosing="Markdown is for pasting into an issue, and leaves your names out.",
)
@click.option(
    "--timeout",
    type=float,
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="The time limit for each call into the driver, and each runtime task.",
)
@click.option(
    "--machine-root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="/",
    metavar="DIR",
    help="Read /dev, /proc and /sys under DIR.",
)
@verbose_option
def command(
    python: str | None, format_name: str, output: Path | None, timeout: float, machine_root: Path
) -> int:
    """Find out why JAX does not use this machine's GPU.

    It runs the environment's own code, with your variables. It changes nothing, and needs no root.
    """
    diagnosis = examine(python, machine_root, make_options(timeout=timeout))
    if format_name == "text":
        emit(render_text(diagnosis, wants_colour() and output is None), output)
    else:
        emit((render_json if format_name == "json" else render_markdown)(diagnosis), output)
    return diagnosis.report.exit_code()
