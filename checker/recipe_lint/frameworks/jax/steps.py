"""The three steps, on a subject that is installed on this machine."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from recipe_lint.ecosystems.conda.providers import leaves_cuda_to_host
from recipe_lint.frameworks.jax import plans
from recipe_lint.frameworks.jax.causes import failures, merged, unless_our_flag
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.steps import Failure, StepResult
from recipe_lint.runtime.launcher import Launcher, ProbeRun
from recipe_lint.runtime.origins import TOOL_LOGGING, from_the_host, library_origins, tool_origins
from recipe_lint.support.text import listing, plural

_NO_GPU = {
    0: "the driver sees no GPU",
    34: "this machine has only the stub of the NVIDIA driver",
    100: "the driver sees no GPU",
}
_SCRATCH = re.compile(r"/[^\s'\"]*recipe-lint-\w+/(?:tempfile-[\w.-]+)?")
_NOT_CUDA = StepResult("skipped", "this is not a CUDA build")
_WITHOUT_JAX = (
    "the target has no jax, so cuSOLVER, cuSPARSE, further GPUs, copies between GPUs and the "
    "collective were left out"
)


class Steps:
    def __init__(
        self, target: plans.Installed, launcher: Launcher, variables: Mapping[str, str]
    ) -> None:
        self._target = target
        self._launcher = launcher
        self._variables = variables

    def load(self) -> StepResult:
        plan = plans.load_plan(self._target)
        covered = "jaxlib, and a computation on the CPU"
        if self._target.is_cuda:
            covered = (
                f"the backend, {plural(len(plan['extensions']), 'extension')}, "
                f"{len(plan['libraries'])} CUDA libraries, and a computation on the CPU"
            )
        return self._judge(self._launcher.run("load", plan, self._variables), covered)

    def compile(self, asked: Sequence[GpuArch] = ()) -> StepResult:
        target = self._target
        if not target.is_cuda:
            return _NOT_CUDA
        if target.has_builtin_backend:
            return StepResult("skipped", "a built-in backend cannot compile without a GPU")
        archs = plans.compile_archs(target, asked)
        flags = f"{self._variables.get('XLA_FLAGS', '')} --xla_gpu_autotune_level=0"
        variables = {**self._variables, **TOOL_LOGGING, "XLA_FLAGS": flags.strip()}
        run = self._launcher.run("compile", plans.plugin_plan(target) | {"archs": archs}, variables)
        result = self._judge(run, f"for {listing((f'sm_{arch}' for arch in archs), 12)}")
        unseen = [tool for tool in ("ptxas", "libdevice") if tool not in result.origins]
        if result.status == "passed" and unseen:
            detail = f"it compiled, but XLA did not say which {listing(unseen)} it used"
            return result._replace(status="inconclusive", detail=detail)
        return result

    def device(self, **options: Any) -> StepResult:
        target = self._target
        if not target.is_cuda:
            return _NOT_CUDA
        if obstacle := self._why_no_gpu():
            return obstacle
        if not target.has_jax and target.has_builtin_backend:
            return StepResult("skipped", "a built-in backend needs jax to start, and there is none")
        step = "device" if target.has_jax else "device_without_jax"
        variables = {**self._variables, **TOOL_LOGGING, "JAX_PLATFORMS": "cuda"}
        run = self._launcher.run(step, plans.plugin_plan(target) | options, variables)
        devices = [kind for task in run.tasks for kind in task.data.get("devices", ())]
        result = self._judge(run, f"on {plural(len(devices), 'GPU')}: {listing(devices)}")
        return result if target.has_jax else result._replace(left_out=_WITHOUT_JAX)

    def _why_no_gpu(self) -> StepResult | None:
        plan = {"library": "libcuda.so.1", "contexts": False}
        opened, *later = self._launcher.run("driver", plan, self._variables).tasks
        if opened.state == "failed":
            return StepResult("skipped", "there is no NVIDIA driver on this machine")
        task = later[0] if later else opened
        if task.state == "passed" and task.data["count"] > 0:
            return None
        if task.state == "passed" and task.data["status"] in _NO_GPU:
            return StepResult("skipped", _NO_GPU[task.data["status"]])
        problem = f"cuInit gives error {task.data['status']}" if task.data else f"it {task.error}"
        detail = f"this machine's driver does not work ({problem}); run `recipe-lint doctor`"
        return StepResult("inconclusive", detail)

    def _judge(self, run: ProbeRun, covered: str) -> StepResult:
        target = self._target
        tasks = [unless_our_flag(task) for task in run.tasks]
        origins = library_origins(run, target) | tool_origins(run)
        found = merged([*from_the_host(origins, target), *failures(tasks, target)])
        found = [self._without_prefix(failure) for failure in found]
        shown = {name: target.subject.source.show(path) for name, path in origins.items()}
        left_to_host = []
        if leaves_cuda_to_host(target.subject, target.environment, target.catalog):
            cuda = {"ptxas", "libdevice", *(lib.title for lib in target.catalog.cuda_libraries)}
            left_to_host = [failure for failure in found if cuda.intersection(failure.about)]
            found = [failure for failure in found if failure not in left_to_host]
        if any(failure.kind != "several-gpus" for failure in found):
            return StepResult("failed", "", tuple(found), shown)
        if left_to_host:
            detail = (
                f"this install takes CUDA from the machine ({left_to_host[0].summary}); "
                "`recipe-lint doctor` judges the two together"
            )
            return StepResult("inconclusive", detail, tuple(found), shown)
        if unknown := next((task for task in tasks if task.state == "unknown"), None):
            detail = f"the probe does not know this jaxlib's API ({unknown.error})"
            return StepResult("inconclusive", detail, tuple(found), shown)
        return StepResult("passed", covered, tuple(found), shown)

    def _without_prefix(self, failure: Failure) -> Failure:
        """A temporary prefix is gone when the report is read, and would make each one differ."""
        source = self._target.subject.source

        def shown(text: str) -> str:
            text = text.replace(f"{source.prefix}/", "") if source.kind != "nix" else text
            return _SCRATCH.sub("$TMPDIR/", text)

        return failure._replace(
            summary=shown(failure.summary),
            evidence=tuple(map(shown, failure.evidence)),
            file=failure.file and source.show(failure.file),
        )
