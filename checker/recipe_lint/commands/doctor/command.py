"""`recipe-lint doctor`: the flow of `check`, with this machine among the providers."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from recipe_lint.checks.base import Context, make_context
from recipe_lint.checks.engine.evaluation import evaluate
from recipe_lint.checks.engine.subjects import as_groups, make_environment, make_subject
from recipe_lint.commands import flags
from recipe_lint.commands.api import make_options
from recipe_lint.commands.doctor import interpreter
from recipe_lint.commands.doctor.diagnosis import Diagnosis, diagnose
from recipe_lint.commands.doctor.findings import for_doctor
from recipe_lint.commands.doctor.render import render_json, render_markdown, render_text
from recipe_lint.commands.doctor.trials import Trials
from recipe_lint.commands.flags import option
from recipe_lint.frameworks.interface import framework_of, frameworks
from recipe_lint.linking.analysis import analyse
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import GpuPlatform
from recipe_lint.model.machine import Machine
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.report import StepResult, all_steps
from recipe_lint.output.writing import emit, wants_colour
from recipe_lint.pipeline.flow import Pipeline
from recipe_lint.runtime.host import NO_GPU_VISIBLE, GpuSetup, Host, read_system
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.steps.stage import in_turn
from recipe_lint.steps.variables import for_probe, relevant, with_absolute_lists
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
    """Find out why JAX, PyTorch or another framework does not use this machine's GPU.

    It runs the environment's own code, with your variables. It changes nothing, and needs no root.
    """
    if sys.platform != "linux":
        raise CheckError("doctor knows only Linux and WSL; run it there")
    options = replace(make_options(timeout=timeout), doctor=True, no_config=True)
    with scratch_folder() as scratch:
        diagnoses = _Examination(python, machine_root, options, scratch).of_everything()
    if format_name == "text":
        emit(render_text(diagnoses, wants_colour(output)), output)
    else:
        emit((render_json if format_name == "json" else render_markdown)(diagnoses), output)
    codes = [each.report.exit_code() for each in diagnoses]
    return 1 if 1 in codes else max(codes)


class _Examination:
    def __init__(self, given: str | None, root: Path, options: Options, scratch: Path) -> None:
        path, chosen_by = interpreter.choose_python(given, os.environ)
        log.debug("chose %s: %s", path, chosen_by)
        self._root, self._pipeline = root, Pipeline(options)
        self._machine_rules = [b for b in self._pipeline.rules if b.check.reads == "machine"]
        # The rule files' first framework is reported first, and advised to whoever has none.
        probes = (each.probe.text for each in self._pipeline.catalog.frameworks if each.probe)
        self._usual = frameworks()[next(probes)]
        self._variables = for_probe(os.environ, scratch)
        self._launcher = Launcher(path, scratch, options.timeout)
        self._python, search_paths = interpreter.ask_interpreter(
            path, chosen_by, self._launcher, self._variables
        )
        variables = with_absolute_lists({**os.environ, **search_paths})
        machine = Machine("computer", variables, libc_folder=self._python.libc_folder)
        self._source = replace(interpreter.read_installation(self._python), machine=machine)
        self._present = [gpu for gpu, vendor in vendors().items() if vendor.is_present(root)]
        self._setups: dict[GpuPlatform, GpuSetup] = {}

    def of_everything(self) -> list[Diagnosis]:
        subjects = list(self._subjects())
        subjects[0] = replace(subjects[0], label=self._source.label)
        with_gpu = tuple(each.title for each in subjects if each.has_probe and each.uses_gpu)
        diagnoses: list[Diagnosis] = []
        for subject in subjects:
            context = self._context(subject, with_gpu)
            reported = tuple(each.report for each in diagnoses)
            diagnoses.append(self._diagnose(replace(context, reported=reported)))
        return diagnoses

    def _subjects(self) -> Iterator[Subject]:
        """The frameworks, then all else that uses a GPU."""
        source, catalog, request = self._source, self._pipeline.catalog, self._pipeline.request.elf
        present = next(iter(self._present), None)
        ranks = {framework.name: rank for rank, framework in enumerate(catalog.frameworks)}
        groups = as_groups(source, catalog, self._pipeline.chooser.of_environment(source))
        subjects = [make_subject(source, each, catalog, request, None, present) for each in groups]
        subjects = [x for x in subjects if x.has_probe or not (x.framework and x.is_cpu_build)]
        first = self._usual
        subjects.sort(key=lambda each: ranks[each.framework.name] if each.framework else len(ranks))
        subjects.sort(key=lambda each: (framework_of(each) is not first, not each.has_probe))
        is_importable = not self._python.modules.keys().isdisjoint(first.modules)
        # Python itself stands in where there is nothing, or only a part of the first framework.
        if not subjects or (is_importable and framework_of(subjects[0]) is not first):
            python = [Package("python", "", source.ecosystem)]
            yield make_subject(source, python, catalog, request, None, present)
        yield from subjects

    def _context(self, subject: Subject, with_gpu: tuple[str, ...]) -> Context:
        pipeline, framework, vendor = self._pipeline, framework_of(subject), vendors()[subject.gpu]
        environment = make_environment(subject, pipeline.catalog, pipeline.request.elf)
        analysis = analyse(subject, environment, pipeline.catalog)
        if subject.gpu not in self._setups:
            self._setups[subject.gpu] = vendor.examine(
                analysis, self._root, self._launcher, self._variables
            )
        setup = self._setups[subject.gpu]
        shown = relevant(os.environ, *vendor.shown_variables, *framework.shown_variables)
        system = read_system(self._root)
        other = None if subject.gpu in self._present else next(iter(self._present), None)
        host = Host(self._python, system, shown, setup, (), (), with_gpu, other)
        gpus = tuple(sorted(set(filter(None, setup.gpus))))
        return make_context(analysis, replace(pipeline.options, gpu_archs=gpus), host=host)

    def _diagnose(self, context: Context) -> Diagnosis:
        subject, machine = context.subject, context.host
        assert machine
        framework, setup = framework_of(subject), machine.setup
        is_idle = subject.has_probe and subject.is_cpu_build and framework is not self._usual
        if is_idle or not subject.packages[0].version:
            why = "it is a CPU build" if is_idle else "no GPU framework is installed"
            context = context.with_runtime(all_steps("skipped", why))
            return diagnose(
                evaluate(context, self._machine_rules, revise=for_doctor), context, framework
            )
        trials = Trials(framework, context, self._launcher, self._variables)
        gpus = context.options.gpu_archs or [vendors()[subject.gpu].common_gpu]
        # No init step: only this machine's GPU matters, and the device step starts it.
        results = in_turn(
            load=trials.load,
            compile=partial(trials.attempt, lambda steps: steps.compile(gpus)),
            device=lambda: self._obstacle(context) or trials.device(setup),
        )
        machine = machine._replace(pairs=trials.pairs, harms=tuple(trials.harms))
        context = replace(context.with_runtime(results), host=machine)
        return diagnose(
            evaluate(context, self._pipeline.rules, revise=for_doctor), context, framework
        )

    def _obstacle(self, context: Context) -> StepResult | None:
        """The device step is skipped where it could only fail as a consequence."""
        for finding in evaluate(context, self._machine_rules, revise=for_doctor).findings:
            section = context.catalog.rules[finding.rule].doctor
            if section.blocks_device or NO_GPU_VISIBLE in finding.about:
                return StepResult("skipped", f"it needs a GPU; see {finding.rule}")
        return None
