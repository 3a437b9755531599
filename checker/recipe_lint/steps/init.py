"""The init step: a framework's first use, on this machine's GPU or else on simulated ones."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace

from recipe_lint.checks.base import Context
from recipe_lint.frameworks.interface import Framework, frameworks
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import StepResult, TaskResult
from recipe_lint.runtime.launcher import ProbeRun
from recipe_lint.runtime.simulation import NO_NUMBERS, Journal, SimulatedMachine
from recipe_lint.steps import causes
from recipe_lint.steps.base import Steps, steps_of
from recipe_lint.support.errors import CannotRunHereError
from recipe_lint.support.text import listing, matches
from recipe_lint.vendors.interface import vendors

_RULE = "runtime-init-failed"
_DONE = {"backend": "started", "transfer": "copied an array", "launch": "launched a kernel"}


def init(own: Steps) -> StepResult:
    """`own` are the subject's steps. For an extension, its framework's do the work."""
    subject, options = own.target.subject, own.target.options
    if _is_left_out(own.target):
        return StepResult("not-run")
    if own.is_framework and not subject.uses_gpu:
        return StepResult("skipped", f"this is not a {subject.gpu.name} build")
    extended = None if own.is_framework else _extended_framework(own.target)
    if not (own.is_framework or extended):
        why = f"{subject.packages[0].name} has no probe to start"
        return StepResult("skipped", f"{why}; `recipe-lint simulate` runs a command of yours")
    steps = steps_of(extended)(own.target, own.launcher, own.variables) if extended else own
    imports = own.own_modules() if extended else []
    if obstacle := steps.why_no_init():
        return StepResult("skipped", obstacle)
    if not options.driver and not own.why_no_gpu:
        run = steps.first_use(imports)
        result = steps.judge(run, f"{_done(run)} on this machine's GPU")
        return steps.without_machine_faults(result)._replace(gpu="real")
    try:
        results = [_on_simulated(gpu, steps, imports) for gpu in _cards(own)]
    except CannotRunHereError as error:
        return StepResult("skipped", str(error))
    result = _joined(results)
    if extended and not options.gpu_archs and any(x.kind == "no-code" for x in result.failures):
        why = f"{extended.name} has no code for the simulated {results[0][0]}"
        return StepResult("skipped", f"{why}; name another card with --gpu-arch")
    return result


def unless_in_doubt(result: StepResult, earlier: Sequence[StepResult]) -> StepResult:
    """What kept an earlier step from deciding, such as CUDA that is left to the machine, also
    keeps the backend from starting. Only what the GPU itself has refused then stands.
    """
    doubt = next((each.detail for each in earlier if each.status == "inconclusive"), None)
    is_refused = any(each.kind in ("no-code", "old-driver") for each in result.failures)
    return StepResult("skipped", doubt) if doubt and result.failures and not is_refused else result


def _is_left_out(target: Context) -> bool:
    """It is slow, and no other rule reads it. So leaving its rule out saves the time."""
    options, rule = target.options, target.catalog.rule
    selected, ignored = ({rule(name).id for name in x} for x in (options.select, options.ignore))
    return _RULE in ignored or (bool(selected) and _RULE not in selected)


def _extended_framework(target: Analysis) -> Framework | None:
    """One that the subject depends on, and whose GPU build is installed."""
    needed = target.subject.needs_beyond(target.subject.packages)
    probed = (
        (frameworks()[x.probe.text], x.packages) for x in target.catalog.frameworks if x.probe
    )
    for framework, packages in probed:
        is_needed = any(matches(name, (*packages, *framework.modules)) for name in needed)
        if is_needed and any(map(target.source.in_site, framework.gpu_files)):
            return framework
    return None


def _cards(steps: Steps) -> Sequence[GpuArch]:
    """Those that were asked for, or else the oldest and the newest that the build has code for."""
    options, vendor = steps.target.options, vendors()[steps.target.subject.gpu]
    if asked := {arch.gpu for arch in options.gpu_archs if vendor.parse_arch(str(arch))}:
        return sorted(asked)
    # The kernel that is launched is the framework's, so an extension's own code says nothing.
    built = steps.built_gpus if steps.is_framework else ()
    cards = set(vendor.simulated_gpus(options.driver)).intersection(built)
    return sorted({min(cards), max(cards)}) if cards else [vendor.common_gpu]


def _on_simulated(gpu: GpuArch, steps: Steps, imports: list[str]) -> tuple[str, StepResult]:
    subject = steps.target.subject
    vendor = vendors()[subject.gpu]
    machine = SimulatedMachine(gpu, 1, steps.target.options.driver, subject.likely_major)
    simulation = vendor.simulate(machine, steps.launcher.new_folder())
    # What the user has chosen of this machine's GPUs says nothing of the simulated one.
    variables = {n: v for n, v in steps.variables.items() if not matches(n, vendor.kept_variables)}
    run = replace(steps, variables=simulation.variables(variables)).first_use(imports)
    result = _judged(run, simulation.journal(), steps)
    where = f"this was on a simulated {simulation.card}"
    failures = (each._replace(evidence=(*each.evidence, where)) for each in result.failures)
    return simulation.card, result._replace(failures=tuple(failures))


def _judged(run: ProbeRun, journal: Journal, steps: Steps) -> StepResult:
    """Only what a real GPU would show too is a failure. Any other trouble skips the step."""
    result, failed = steps.judge(run, _done(run)), [task for task in run.tasks if task.failed]
    if not journal.was_in_place:
        return StepResult("skipped", "its Python did not load the simulator")
    if journal.refusals:
        said = tuple(line for each in result.failures for line in each.evidence)
        refusals = (each._replace(evidence=each.evidence + said) for each in journal.refusals)
        return result._replace(status="failed", detail="", failures=tuple(refusals))
    if journal.beyond and failed and not any(map(_needs_no_gpu_to_fail, failed)):
        reached = f"it {done}, and then " if (done := _done(run)) else ""
        why = f"{reached}the simulator cannot carry {listing(journal.beyond, 2)}"
        return StepResult("skipped", why)
    if result.status == "passed" and run.tasks[-1].name == "launch" and not journal.launched:
        return StepResult("skipped", "no kernel reached the simulator")
    # The load step has said where the driver's libraries are from.
    is_driver = steps.target.catalog.is_driver
    origins = {n: x for n, x in result.origins.items() if not is_driver(posixpath.basename(n))}
    status = "skipped" if result.status == "inconclusive" else result.status
    return result._replace(status=status, origins=origins)


def _needs_no_gpu_to_fail(task: TaskResult) -> bool:
    return bool(task.absent_module) or causes.has_loader_cause(task)


def _done(run: ProbeRun) -> str:
    return listing(_DONE[x.name] for x in run.tasks if x.name in _DONE and x.outcome == "ok")


def _joined(results: Sequence[tuple[str, StepResult]]) -> StepResult:
    """A failure on any card counts, and a pass needs all of them."""
    order: Mapping[str, int] = {"failed": 0, "skipped": 1, "passed": 2}
    worst = min((result for _, result in results), key=lambda each: order[each.status])
    cards = listing((card for card, each in results if each.status == worst.status), 12)
    on = f"on a simulated {cards}"
    detail = f"{worst.detail} {on}" if worst.status == "passed" else f"{on}: {worst.detail}"
    failures = causes.merged(failure for _, each in results for failure in each.failures)
    detail = f"{detail.removesuffix(': ')}; {NO_NUMBERS}"
    return worst._replace(detail=detail, failures=tuple(failures), gpu="simulated")
