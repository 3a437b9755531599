"""`recipe-lint check`. It imports little: the rest is loaded while the payload is unpacked."""

from contextlib import ExitStack
from typing import Any

import click

from recipe_lint.commands import flags
from recipe_lint.commands.flags import option, switch
from recipe_lint.output.rendering import FORMATS
from recipe_lint.support.limits import TASK_SECONDS
from recipe_lint.support.registry import import_from_each


@flags.command("check")
@flags.targets_argument
@switch("--quick", "Read the metadata and file list only.")
@switch("--runtime", "Also start the backend. This runs the package's code, confined.")
@switch("--require-gpu", "As --runtime, and fail unless a GPU ran it.")
@switch("--no-sandbox", "Give that code your files and the network.")
@option("--timeout SECONDS", "The limit for each runtime task.", type=float, default=TASK_SECONDS)
@flags.subject_options
@flags.recipe_options
@flags.rule_options
@flags.fail_on_option
@option("--baseline REPORT", "Fail only on what this JSON report lacks.", type=click.Path())
@flags.output_options(*FORMATS, writing="Write the report to FILE, and print it as text.")
@option("--also FORMAT=FILE", "Write it in another format as well.", multiple=True)
@option("--recipe-dir DIR", "The recipe's folder, for annotations and SARIF.", default="recipe")
@option("-j --jobs N", "Check N packages at once.  [default: one per CPU, at most 4]", type=int)
def check(targets: tuple[str, ...], **given: Any) -> int:
    """Check recipes, packages or environments.

    A TARGET is a feedstock or a recipe, a .conda or .tar.bz2 file, an extracted package, a folder
    of packages, a URL, a channel spec (conda-forge::jaxlib=0.9.2=cuda*), wheels, a conda prefix, a
    virtual environment, a conda-pack archive, a Nix store path or derivation, or a container image.
    """
    is_alone = len(targets) == 1 and not given["quick"]
    with ExitStack() as started:
        for module in import_from_each("payload", "ecosystems") if is_alone else ():
            started.enter_context(module.head_start(targets[0]))
        from recipe_lint.commands.api import run_check

        return run_check(targets, **given)
