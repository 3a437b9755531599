"""`recipe-lint audit`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from recipe_lint.commands.api import make_options
from recipe_lint.commands.audit.builds import Shard
from recipe_lint.commands.audit.render import render_json, render_text
from recipe_lint.commands.audit.run import run_audit
from recipe_lint.commands.destinations import require_writable
from recipe_lint.commands.shared_options import (
    fail_on_option,
    output_options,
    rule_options,
    verbose_option,
)
from recipe_lint.output.writing import complain, emit, wants_colour


@click.command("audit")
@click.argument("spec")
@click.option("--quick", is_flag=True, help="Read metadata and file lists only, by range requests.")
@click.option("--shard", default="1/1", metavar="I/N", help="Check only the Ith of N shares.")
@click.option(
    "-j",
    "--jobs",
    type=int,
    metavar="N",
    help="Check N builds at once.  [default: one for each CPU, at most 4; with --quick, 8]",
)
@click.option("--fresh", is_flag=True, help="Take no result from an earlier run.")
@output_options("text", "json")
@rule_options
@fail_on_option
@verbose_option
def command(
    spec: str, shard: str, fresh: bool, format_name: str, output: Path | None, **given: Any
) -> int:
    """Check every published build that matches, and show where each fault began and ended.

    SPEC looks like 'conda-forge::jaxlib=*=cuda*'. A run that was interrupted goes on where it
    stopped. The exit status is that of `check` on the same builds.
    """
    require_writable(output, ())
    note = partial(complain, level="note")
    audit = run_audit(spec, Shard.parse(shard), make_options(**given), fresh, note)
    for report in audit.report.reports:
        if report.error:
            complain(f"{report.target}: {report.error}")
    colour = wants_colour() and output is None
    emit(render_json(audit) if format_name == "json" else render_text(audit, colour), output)
    return audit.report.exit_code
