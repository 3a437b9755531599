"""`recipe-lint doctor`: the flow of `check`, with this machine among the providers."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from recipe_lint.checks.base import NO_GPU_VISIBLE, Context
from recipe_lint.checks.engine.doctor import Diagnosis, diagnose
from recipe_lint.checks.engine.evaluation import evaluate
from recipe_lint.checks.engine.selection import BoundRule
from recipe_lint.checks.engine.subjects import choose_packages, make_environment, make_subject
from recipe_lint.commands import flags
from recipe_lint.commands.api import make_options
from recipe_lint.commands.flags import option
from recipe_lint.commands.pipeline import Pipeline
from recipe_lint.frameworks.interface import Framework, frameworks
from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.report import StepResult, all_steps
from recipe_lint.model.source import Source
from recipe_lint.output.diagnosis import render_json, render_markdown, render_text
from recipe_lint.output.writing import emit, wants_colour
from recipe_lint.runtime.launcher import Launcher, for_probe, relevant
from recipe_lint.runtime.machine import interpreter
from recipe_lint.runtime.machine.facts import Machine, read_system
from recipe_lint.runtime.machine.search_paths import with_machine
from recipe_lint.runtime.machine.trials import Trials
from recipe_lint.runtime.steps import in_turn
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CheckError, log
from recipe_lint.vendors.interface import vendors

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@flags.command("doctor")
@option("--python EXE", "The Python, or environment, to examine instead of the active one.")
@flags.output_options("text", "markdown", "json", choosing="Markdown leaves your names out.")
@option("--timeout SECONDS", "The limit for each driver call or task.", type=float, default=60)
@option("--machine-root DIR", "Read /dev, /proc and /sys under DIR.", type=_FOLDER, default="/")
def doctor(
    python: str | None, format_name: str, output: Path | None, timeout: float, machine_root: Path
) -> int:
    """Find out why JAX does not use this machine's GPU.

    It runs the environment's own code, with your variables. It changes nothing, and needs no root.
    """
    diagnosis = examine(python, machine_root, make_options(timeout=timeout))
    if format_name == "text":
        emit(render_text(diagnosis, wants_colour(output)), output)
    else:
        emit((render_json if format_name == "json" else render_markdown)(diagnosis), output)
    return diagnosis.report.exit_code()


def examine(given: str | None, machine_root: Path, options: Options) -> Diagnosis:
    if sys.platform != "linux":
        raise CheckError("doctor knows only Linux and WSL; run it there")
    path, chosen_by = interpreter.choose_python(given, os.environ)
    log.debug("chose %s: %s", path, chosen_by)
    pipeline = Pipeline(replace(options, doctor=True, no_config=True))
    catalog, request, rules = pipeline.catalog, pipeline.request.elf, pipeline.rules
    machine_rules = [bound for bound in rules if bound.check.reads == "machine"]
    with scratch_folder() as scratch:
        variables = for_probe(os.environ, scratch)
        launcher = Launcher(path, scratch, options.timeout)
        python, search_paths = interpreter.ask_interpreter(path, chosen_by, launcher, variables)
        framework, subject = _subject_of(interpreter.read_installation(python), catalog, request)
        alone = Analysis(subject, make_environment(subject, catalog, request), catalog)
        environment = with_machine(alone, framework, python, {**os.environ, **search_paths})
        context = Context(subject, environment, catalog, pipeline.options)
        vendor = vendors()[subject.gpu]
        setup = vendor.examine(context, machine_root, launcher, variables)
        shown = relevant(os.environ, *vendor.shown_variables, *framework.shown_variables)
        machine = context.machine = Machine(python, read_system(machine_root), shown, setup)
        gpus = tuple(sorted(set(filter(None, setup.gpus))))
        context.options = replace(context.options, gpu_archs=gpus)
        if not subject.framework:
            context.runtime = all_steps("skipped", f"no {framework.modules[-1]} is installed")
            return diagnose(evaluate(context, machine_rules), context, framework)
        trials = Trials(framework, context, launcher, variables)
        context.runtime = in_turn(
            partial(trials.attempt, lambda steps: steps.load()),
            partial(trials.attempt, lambda steps: steps.compile(gpus or [vendor.common_gpu])),
            lambda: _obstacle(context, machine_rules) or trials.device(setup),
        )
        context.machine = machine._replace(pairs=trials.pairs, harms=tuple(trials.harms))
    return diagnose(evaluate(context, rules), context, framework)


def _subject_of(source: Source, catalog: Catalog, request: ElfRequest) -> tuple[Framework, Subject]:
    """The first framework that is installed. With none, the subject is Python itself."""
    present = {package.key for package in source.in_use()}
    framework = max(frameworks().values(), key=lambda each: each.modules[-1] in present)
    packages = [Package("python", "", source.ecosystem)]
    if framework.modules[-1] in present:
        packages = choose_packages(source, catalog, framework.modules[-1:])[0]
    return framework, replace(make_subject(source, packages, catalog, request), label=source.label)


def _obstacle(context: Context, rules: Sequence[BoundRule]) -> StepResult | None:
    """The device step is skipped where it could only fail as a consequence."""
    for finding in evaluate(context, rules).findings:
        section = context.catalog.rules[finding.rule].doctor
        if section.blocks_device or NO_GPU_VISIBLE in finding.about:
            return StepResult("skipped", f"it needs a GPU; see {finding.rule}")
    return None
