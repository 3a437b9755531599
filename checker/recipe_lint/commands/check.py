"""`recipe-lint check`. It imports little: the rest is loaded while the payload is unpacked."""

from contextlib import ExitStack
from typing import Any

import click

from recipe_lint.commands.shared_options import (
    fail_on_option,
    output_options,
    rule_options,
    subject_options,
    targets_argument,
    verbose_option,
)
from recipe_lint.output.rendering import FORMATS
from recipe_lint.support.limits import TASK_SECONDS
from recipe_lint.support.registry import import_from_each


@click.command("check")
@targets_argument
@click.option("--quick", is_flag=True, help="Read the metadata and file list only.")
@click.option(
    "--runtime", is_flag=True, help="Also start the backend. This runs the package's code."
)
@click.option("--require-gpu", is_flag=True, help="As --runtime, and fail unless a GPU ran it.")
@click.option(
    "--timeout",
    type=float,
    default=TASK_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="The time limit for each runtime task.",
)
@subject_options
@rule_options
@fail_on_option
@output_options(*FORMATS, writing="Write the report to FILE, and print it as text.")
@click.option(
    "--also", multiple=True, metavar="FORMAT=FILE", help="Write it in another format as well."
)
@click.option(
    "--recipe-dir",
    default="recipe",
    show_default=True,
    type=click.Path(readable=False),
    metavar="DIR",
    help="Where the recipe is in the repository, for annotations and SARIF.",
)
@click.option(
    "-j",
    "--jobs",
    type=int,
    metavar="N",
    help="Check N packages at once.  [default: one for each CPU, at most 4]",
)
@verbose_option
def command(targets: tuple[str, ...], **given: Any) -> int:
    """Check packages or environments.

    A TARGET is a .conda or .tar.bz2 file, an extracted package, a folder of packages, a URL, a
    channel spec (conda-forge::jaxlib=0.9.2=cuda*), wheels, a conda prefix, a virtual environment
    or a Nix store path.
    """
    is_alone = len(targets) == 1 and not given["quick"]
    with ExitStack() as started:
        for module in import_from_each("head_start", "ecosystems") if is_alone else ():
            started.enter_context(module.head_start(targets[0]))
        from recipe_lint.commands.checking import run_check

        return run_check(targets, **given)
