"""`recipe-lint simulate`: any command, on a simulated GPU."""

import os
import posixpath
import subprocess
import sys
from collections.abc import Iterator

import click

from recipe_lint.checks.engine.selection import load_catalog
from recipe_lint.commands import flags
from recipe_lint.commands.flags import option
from recipe_lint.output.writing import complain
from recipe_lint.runtime.simulation import NO_NUMBERS, Journal, SimulatedMachine
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CannotRunHereError, CheckError
from recipe_lint.support.text import listing, plural
from recipe_lint.vendors.interface import parse_driver, parse_gpu_arch, vendors

_LONGEST_KERNEL_NAME = 80


@flags.command("simulate", context_settings={"allow_interspersed_args": False})
@option("--gpu-arch CARD", "The card, such as H100 or sm_90.", default="A100")
@option("--gpus N", "How many of them.", type=click.IntRange(min=1), default=1)
@option("--driver RELEASE", "The driver, such as 535.  [default: the newest]")
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
def simulate(gpu_arch: str, gpus: int, driver: str | None, command: tuple[str, ...]) -> int:
    """Run a command on a simulated GPU, which holds memory but runs no kernel.

    The command is not confined, and keeps your variables. The exit status is the command's, or 1
    if a real GPU would have refused something.
    """
    if sys.platform != "linux":
        raise CheckError("the simulator needs Linux")
    gpu = parse_gpu_arch(gpu_arch).gpu
    vendor = next(each for each in vendors().values() if each.parse_arch(str(gpu)))
    machine = SimulatedMachine(gpu, gpus, None if driver is None else parse_driver(driver))
    with scratch_folder() as folder:
        try:
            simulation = vendor.simulate(machine, folder)
        except CannotRunHereError as error:
            raise CheckError(str(error)) from None
        status = _run(command, simulation.variables(os.environ))
        journal = simulation.journal()
    complain(f"{gpus} x {simulation.card}; {NO_NUMBERS}", "simulated")
    for level, line in _account(journal):
        complain(line, level)
    return 1 if journal.refusals else status


def _run(command: tuple[str, ...], variables: dict[str, str]) -> int:
    """Its exit status, as a shell gives it."""
    with subprocess.Popen(command, env=variables, close_fds=False) as child:
        try:
            status = child.wait()
        finally:
            child.kill()
    return status if status >= 0 else 128 - status


def _account(journal: Journal) -> Iterator[tuple[str, str]]:
    catalog = load_catalog()
    names = map(posixpath.basename, journal.opened)
    kernels = [name[:_LONGEST_KERNEL_NAME] for name in journal.launched]
    if opened := listing(filter(catalog.gpu_library, names), 30):
        yield "opened", opened
    if journal.not_found:
        yield "not found", listing(journal.not_found, 30)
    if kernels:
        yield "launched", f"{plural(len(kernels), 'kernel')}: {listing(kernels, 3)}"
    if not journal.was_in_place:
        yield "note", "the command did not load the simulator, as a static program does not"
    elif not journal.has_started:
        yield "note", "the command did not start CUDA"
    if journal.beyond:
        yield "note", f"the simulator cannot carry {listing(journal.beyond, 8)}"
    for refusal in journal.refusals:
        yield "error", "; ".join((refusal.summary, *refusal.evidence))
