"""JAX's steps."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from recipe_lint.frameworks.jax import causes, plans
from recipe_lint.linking.environment import Via
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Failure, StepResult, TaskResult
from recipe_lint.runtime.host import Harm
from recipe_lint.runtime.launcher import ProbeRun
from recipe_lint.steps.base import Steps
from recipe_lint.support.text import listing, plural

_PROBE = "frameworks.jax.probe"
_WITHOUT_JAX = (
    "the target has no jax, so cuSOLVER, cuSPARSE, further GPUs, copies between GPUs and the "
    "collective were left out"
)
_FOUNDATIONS = ("import:jaxlib", "cpu", "plugin")
# Otherwise the plugin's initialize() ends at counting the GPUs. The load step has the versions.
_WITHOUT_DRIVER = {"JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1"}
# Makes XLA say which tools it uses.
_TOOL_LOGGING = {
    "TF_CPP_MIN_LOG_LEVEL": "0",
    "TF_CPP_VMODULE": (
        "subprocess_compilation=2,assemble_compilation_provider=3,nvptx_libdevice_path=2,"
        "nvptx_backend=2,gpu_backend_lib=2,cuda_asm_compiler=2,asm_compiler=2"
    ),
}
_TOOLS = {
    "ptxas": re.compile(r"Using (.+/ptxas) with version|Using ptxas at (.+)"),
    "libdevice": re.compile(r"Linking with libdevice from: (.+)"),
}
_BY_NVJITLINK = "Using libnvjitlink for compilation"


class JaxSteps(Steps):
    def load(self) -> StepResult:
        plan = plans.load_plan(self.target)
        run, covered = self._run("load", plan), ["jaxlib"]
        if self.target.subject.uses_gpu:
            counts = plural(len(plan["extensions"]), "extension"), len(plan["libraries"])
            covered = [
                "the backend",
                counts[0],
                f"{counts[1]} {self.target.subject.gpu.name} libraries",
            ]
        # jax could only fail in the same way as its core or its plugin.
        is_broken = self.failures([t for t in run.tasks if t.died or t.name in _FOUNDATIONS])
        if (use := plans.use_plan(self.target)) and not is_broken:
            use["judges_plugins"] = not self.failures(run.tasks)
            more = self._run("use_jax", use, **_WITHOUT_DRIVER)
            run, covered = (
                ProbeRun(run.tasks + more.tasks, run.output + more.output),
                [*covered, "jax"],
            )
        return self.judge(run, f"{', '.join(covered)}, and a computation on the CPU")

    def compile_for(self, gpus: Sequence[GpuArch]) -> StepResult:
        if plans.platform_of(self.target) != "cuda":
            return StepResult("skipped", "the probe can describe only NVIDIA's GPUs to XLA")
        if plans.has_builtin_backend(self.target):
            return StepResult("skipped", "a built-in backend cannot compile without a GPU")
        plan = plans.plugin_plan(self.target) | {"archs": [int(gpu.version) for gpu in gpus]}
        run = None
        # On a real machine it matters which tools jax itself leads XLA to.
        if self.target.environment.includes_machine and plans.use_plan(self.target):
            run = self._compile("compile_with_jax", plan, None)
        if run is None or any(task.outcome == "not tried" for task in run.tasks):
            run = self._compile("compile", plan, self._toolkit_flag())
        if any(map(causes.needs_gpu_to_compile, run.tasks)):
            return StepResult("skipped", "this plugin cannot compile without a GPU")
        result = self.judge(run, f"for {listing(map(str, gpus), 12)}")
        # That library's origin is judged as every other's is.
        replaced = ["ptxas"] if _BY_NVJITLINK in run.output else []
        unseen = [tool for tool in _TOOLS if tool not in (*result.origins, *replaced)]
        if result.status == "passed" and unseen:
            detail = f"it compiled, but XLA did not say which {listing(unseen)} it used"
            return result._replace(status="inconclusive", detail=detail)
        if replaced and result.status == "passed":
            return result._replace(detail=f"{result.detail}, with nvJitLink")
        ptxas = self.tool_origins(run).get("ptxas")
        if not ptxas or not self.target.environment.includes_machine:
            return result
        failures = (
            causes.with_ptxas(each, ptxas, self.target, self.variables) for each in result.failures
        )
        detail = ", ".join(filter(None, (result.detail, f"with {result.origins['ptxas']}")))
        return result._replace(detail=detail, failures=tuple(failures))

    def _compile(self, step: str, plan: Mapping[str, Any], flag: str | None) -> ProbeRun:
        flags = filter(None, (self.variables.get("XLA_FLAGS"), flag, "--xla_gpu_autotune_level=0"))
        # A program from the cache would need no ptxas.
        variables = {"XLA_FLAGS": " ".join(flags), "JAX_ENABLE_COMPILATION_CACHE": "false"}
        return self._run(step, plan, **variables, **_WITHOUT_DRIVER, **_TOOL_LOGGING)

    def why_no_init(self) -> str | None:
        has_jax = self.target.source.in_site("jax/__init__.py")
        return None if has_jax else "users start it through jax, which the target does not have"

    def first_use(self, imports: Sequence[str]) -> ProbeRun:
        # A program from the cache would need no ptxas.
        variables = {"JAX_ENABLE_COMPILATION_CACHE": "false", **_TOOL_LOGGING}
        platform = plans.platform_of(self.target)
        return self._run("init", {"imports": imports}, JAX_PLATFORMS=platform, **variables)

    def run_on_gpus(self) -> StepResult:
        has_jax = self.target.source.in_site("jax/__init__.py")
        plan = plans.plugin_plan(self.target) | self.device_plan
        if not has_jax and plans.has_builtin_backend(self.target):
            return StepResult("skipped", "a built-in backend needs jax to start, and there is none")
        step = "device" if has_jax else "device_without_jax"
        run = self._run(step, plan, JAX_PLATFORMS=plans.platform_of(self.target), **_TOOL_LOGGING)
        result = self.judge_on_gpus(run)
        left_out = filter(None, (result.left_out, None if has_jax else _WITHOUT_JAX))
        return result._replace(left_out="; ".join(left_out))

    def failures(self, tasks: Sequence[TaskResult]) -> list[Failure]:
        return causes.failures(tasks, self.target)

    def tool_origins(self, run: ProbeRun) -> dict[str, str]:
        found = {name: pattern.search(run.output) for name, pattern in _TOOLS.items()}
        return {name: os.path.realpath(m[m.lastindex or 0]) for name, m in found.items() if m}

    def refused_setting(self, result: StepResult) -> Harm | None:
        said = next(filter(None, map(causes.refused_flag, result.tasks)), "")
        flag = said.rpartition(" ")[2]
        if not flag or flag not in self.variables.get("XLA_FLAGS", ""):
            return None
        return Harm("XLA_FLAGS", f"XLA does not know {flag}, and aborts", (f"XLA says: {said}",))

    def _run(self, step: str, plan: Mapping[str, Any], **variables: str) -> ProbeRun:
        run = self.launcher.run(f"{_PROBE}.{step}", plan, {**self.variables, **variables})
        # The flags are the probe's or the user's, so a refused one is no fault of the package.
        tasks = (
            task._replace(outcome="not tried", error=said)
            if task.died and (said := causes.refused_flag(task))
            else task
            for task in run.tasks
        )
        return run._replace(tasks=tuple(tasks))

    def _toolkit_flag(self) -> str | None:
        """The compile step runs without jax, which would tell XLA of this toolkit."""
        libdevice = plans.tool_lookup(self.target, "libdevice")
        winner = libdevice.search.winner if libdevice else None
        if not winner or plans.data_folder_in(self.variables):
            return None
        is_passed_on = winner.via.kind == "site" or winner.via == Via("variable", "CUDA_ROOT")
        return plans.data_folder_flag(winner.path) if is_passed_on else None


STEPS = JaxSteps
