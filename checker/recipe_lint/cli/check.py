"""`recipe-lint check`."""

from pathlib import Path
from typing import Any

import click

from recipe_lint.api import make_options
from recipe_lint.cli.destinations import plan_destinations
from recipe_lint.cli.output import complain, emit, wants_colour
from recipe_lint.cli.shared_options import (
    fail_on_option,
    output_options,
    rule_options,
    subject_options,
    targets_argument,
)
from recipe_lint.formats.rendering import FORMATS, render
from recipe_lint.options import Options
from recipe_lint.pipeline import Pipeline
from recipe_lint.report import NOTHING_CHECKED
from recipe_lint.targets import find_targets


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
    default=Options.timeout,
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
def command(
    targets: tuple[str, ...],
    format_name: str,
    output: Path | None,
    also: tuple[str, ...],
    recipe_dir: str,
    **given: Any,
) -> int:
    """Check packages or environments.

    A TARGET is a .conda or .tar.bz2 file, an extracted package, a folder of packages, a URL, a
    channel spec (conda-forge::jaxlib=0.9.2=cuda*), wheels, a conda prefix, a virtual environment
    or a Nix store path.
    """
    options = make_options(**given)
    found = find_targets(targets, options.root)
    destinations = plan_destinations(format_name, output, also, targets, found)
    report = Pipeline(options, found).run()
    for path in report.ignored_configurations:
        complain(f"{path} is inside what is being checked, and so is not obeyed", "note")
    for each in report.reports:
        if each.error:
            complain(f"{each.target}: {each.error}")
    if report.checked_nothing:
        complain(NOTHING_CHECKED)
    for name, file in destinations:
        emit(render(report, name, wants_colour() and file is None, recipe_dir), file)
    return report.exit_code
