"""The whole chain, in order: Python, libraries, variables, driver, fit, and a run."""

import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from recipe_lint.checks.base import Context, all_checks
from recipe_lint.checks.engine.catalog import Catalog, load_catalog
from recipe_lint.checks.engine.diagnosis import Diagnosis, diagnose
from recipe_lint.checks.engine.evaluation import evaluate
from recipe_lint.checks.engine.selection import BoundRule, read_request, select_rules
from recipe_lint.frameworks.jax.checks.settings import BLOCKS_PROBE
from recipe_lint.frameworks.jax.plans import Installed
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.options import Options
from recipe_lint.model.rule import When
from recipe_lint.model.steps import STEPS, StepResult, all_steps
from recipe_lint.runtime.machine.facts import Host
from recipe_lint.runtime.machine.installation import read_installation, subject_of
from recipe_lint.runtime.machine.interpreter import ask_interpreter, choose_python
from recipe_lint.runtime.machine.search_paths import host_environment
from recipe_lint.runtime.machine.trials import RecordingLauncher, Trials
from recipe_lint.runtime.machine.variables import for_probe, relevant
from recipe_lint.support.errors import CheckError
from recipe_lint.support.progress import progress
from recipe_lint.vendors.nvidia.driver import examine_driver
from recipe_lint.vendors.nvidia.kernel import read_machine

# They matter to a packager, and never explain why a GPU is not used here.
_PACKAGING_RULES = (
    "dependencies-unsolvable",
    "dependency-undeclared",
    "metadata-mismatch",
    "rpath-leak",
)
# Every CUDA since 11 compiles for it, so a failure says something of any GPU.
_ANY_GPU = GpuArch(80)


def examine(given: str | None, machine_root: Path, options: Options) -> Diagnosis:
    if sys.platform != "linux":
        raise CheckError("JAX uses NVIDIA GPUs only on Linux and in WSL; run this there")
    path, chosen_by = choose_python(given, os.environ)
    catalog = load_catalog(options.rules)
    rules = _rules(catalog, options)
    request = read_request(rules, catalog, False).elf
    with tempfile.TemporaryDirectory(prefix="recipe-lint-") as folder:
        scratch = Path(folder).resolve()
        variables = for_probe(os.environ, scratch)
        launcher = RecordingLauncher(path, scratch, options.timeout)
        python, search_paths = ask_interpreter(path, chosen_by, launcher, variables)
        subject = subject_of(read_installation(python), catalog, request)
        if not subject.framework:
            rules = [bound for bound in rules if bound.check.reads == "host"]
        environment = host_environment(
            subject, catalog, request, python, {**os.environ, **search_paths}
        )
        context = Context(subject, environment, catalog, options)
        target = Installed(subject, environment, context.graph, catalog)
        driver = examine_driver(target, launcher, variables)
        host = context.host = Host(python, read_machine(machine_root), relevant(os.environ), driver)
        archs = sorted({GpuArch(gpu.arch) for gpu in driver.gpus if gpu.arch})
        context.options = replace(options, gpu_archs=tuple(archs))
        trials = Trials(target, launcher, variables)
        context.runtime = _run(context, trials, rules)
        context.host = host._replace(pairs=trials.pairs, harms=tuple(trials.harms))
    return diagnose(evaluate(context, rules), context)


def _rules(catalog: Catalog, options: Options) -> list[BoundRule]:
    def on_host(bound: BoundRule) -> BoundRule:
        # Here the driver's own answer says whether it is the stub, whatever the packages are.
        if bound.rule.id == "driver-stub":
            check = all_checks()["driver-is-no-stub"]
            return BoundRule(bound.rule._replace(when=When()), check, check.parameters())
        return bound

    selected = select_rules(catalog, options)
    return [on_host(bound) for bound in selected if bound.rule.id not in _PACKAGING_RULES]


def _run(context: Context, trials: Trials, rules: Sequence[BoundRule]) -> Mapping[str, StepResult]:
    assert context.host
    if not context.subject.framework:
        return all_steps("skipped", "no jaxlib is installed")
    with progress("running the load, compile and device steps", len(STEPS)) as advance:
        results = {"load": trials.load()}
        advance(1)
        results["compile"] = trials.compile(context.options.gpu_archs or [_ANY_GPU])
        advance(1)
        if obstacle := _obstacle(context, rules):
            return results | {"device": StepResult("skipped", f"it needs a GPU; see {obstacle}")}
        return results | {"device": trials.device(context.host.driver)}


def _obstacle(context: Context, rules: Sequence[BoundRule]) -> str | None:
    """The rule whose finding would make the device step fail as a mere consequence."""
    blocking = ("host-no-driver", "driver-stub", "host-driver-broken")
    findings = evaluate(context, [b for b in rules if b.check.reads == "host"]).findings
    return next((f.rule for f in findings if f.rule in blocking or BLOCKS_PROBE in f.about), None)
