"""`recipe-lint audit`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from recipe_lint.commands import flags
from recipe_lint.commands.api import make_options
from recipe_lint.commands.audit.patch import render_patch
from recipe_lint.commands.audit.render import render_json, render_text
from recipe_lint.commands.audit.run import Shard, run_audit
from recipe_lint.commands.destinations import require_writable
from recipe_lint.model.report import NOTHING_CHECKED
from recipe_lint.output.writing import complain, emit, wants_colour


@flags.command("audit")
@click.argument("spec")
@click.option("--quick", is_flag=True, help="Read metadata and file lists only, by range requests.")
@click.option("--shard", default="1/1", metavar="I/N", help="Check only the Ith of N shares.")
@flags.option("-j --jobs N", "Builds at once.  [default: as for check; with --quick, 8]", type=int)
@click.option("--fresh", is_flag=True, help="Take no result from an earlier run.")
@flags.output_options("text", "json", "repodata-patch")
@flags.rule_options
@flags.fail_on_option
def audit(
    spec: str, shard: str, fresh: bool, format_name: str, output: Path | None, **given: Any
) -> int:
    """Check every published build that matches, and show where each fault began and ended.

    SPEC looks like 'conda-forge::jaxlib=*=cuda*'. A run that was interrupted goes on where it
    stopped. The exit status is that of `check` on the same builds.
    """
    require_writable(output, ())
    note = partial(complain, level="note")
    result = run_audit(spec, Shard.parse(shard), make_options(**given), fresh, note)
    for report in result.report.reports:
        if report.error:
            complain(f"{report.target}: {report.error}")
        for demand in report.undecided if report.exit_code() == 2 else ():
            complain(f"{report.target}: {demand}")
    if result.report.checked_nothing:
        complain(NOTHING_CHECKED)
    if format_name == "text":
        emit(render_text(result, wants_colour(output)), output)
    else:
        emit((render_json if format_name == "json" else render_patch)(result), output)
    return result.report.exit_code
