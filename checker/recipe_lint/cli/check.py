"""`recipe-lint check`."""

from pathlib import Path
from typing import Any

import click

from recipe_lint.api import make_options
from recipe_lint.cli.output import complain, emit, wants_colour
from recipe_lint.formats.json_report import render_json
from recipe_lint.formats.text import render_text
from recipe_lint.options import Options
from recipe_lint.pipeline import check_targets
from recipe_lint.support.errors import CheckError


@click.command("check")
@click.argument(
    "targets", metavar="TARGET...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option("--quick", is_flag=True, help="Read the metadata and file list only.")
@click.option("--solve", is_flag=True, help="Resolve the dependencies, without installing them.")
@click.option(
    "-c",
    "--channel",
    "channels",
    multiple=True,
    metavar="CHANNEL",
    help="A channel to resolve against.",
)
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
@click.option(
    "--package", multiple=True, metavar="NAME", help="In an environment: a package to check."
)
@click.option("--expect", metavar="cpu|cuda|cuda12|...", help="What the build was meant to be.")
@click.option(
    "--gpu-arch", multiple=True, metavar="sm_90[,...]", help="GPUs that the build must cover."
)
@click.option("--root", type=click.Path(), metavar="DIR", help="Look absolute paths up under DIR.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write the report to FILE.",
)
@click.option("--rules", multiple=True, type=click.Path(), help="A rule file, or a folder of them.")
@click.option("--select", multiple=True, metavar="RULE", help="Run only these rules.")
@click.option("--ignore", multiple=True, metavar="RULE", help="Leave these rules out.")
@click.option(
    "--fail-on", type=click.Choice(["error", "warning"], case_sensitive=False), default="error"
)
def command(targets: tuple[str, ...], format_name: str, output: Path | None, **given: Any) -> int:
    """Check packages or environments.

    A TARGET is a .conda or .tar.bz2 file, an extracted package, a folder of packages, a URL, a
    channel spec (conda-forge::jaxlib=0.9.2=cuda*), wheels, a conda prefix or a virtual environment.
    """
    if output and any(output.exists() and Path(t).exists() and output.samefile(t) for t in targets):
        raise CheckError(f"{output} is a target, and would be overwritten by the report")
    report = check_targets(targets, make_options(**given))
    for each in report.reports:
        if each.error:
            complain(f"{each.target}: {each.error}")
    if report.checked_nothing:
        complain("nothing to check: no rule applies to any target")
    colour = wants_colour() and output is None
    emit(render_json(report) if format_name == "json" else render_text(report, colour), output)
    return report.exit_code
