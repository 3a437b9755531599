"""Triton's steps."""

import re
import shutil
from collections.abc import Sequence

from recipe_lint.frameworks.generic.steps import PackageSteps
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Failure, StepResult, TaskResult
from recipe_lint.support.versions import within
from recipe_lint.vendors.nvidia.archs import CudaArch

_TOOL = re.compile(r"ptxas-blackwell|ptxas|libdevice")


class TritonSteps(PackageSteps):
    probe = "frameworks.triton.probe"

    def compile(self, asked: Sequence[GpuArch]) -> StepResult:
        """It holds no GPU code to go by. From 3.6 it has a second ptxas, for the newer GPUs."""
        has_two = within(self.target.subject.packages[0].version, ">=3.6")
        return super().compile(asked or [CudaArch(80), CudaArch(100 if has_two else 80)])

    def run_on_gpus(self) -> StepResult:
        if not self.target.source.in_site("torch/lib/libtorch_cuda.so"):
            return StepResult("skipped", "it launches through PyTorch, and there is none for CUDA")
        path = self.variables.get("PATH")
        if not any(
            shutil.which(name, path=path) for name in (self.variables.get("CC") or "gcc", "clang")
        ):
            return StepResult(
                "inconclusive", "it builds its launcher with gcc or clang, and finds neither"
            )
        return super().run_on_gpus()

    def failures(self, tasks: Sequence[TaskResult]) -> list[Failure]:
        compiling = (task for task in tasks if task.name.startswith(("compile:", "kernel:")))
        tools = {t.name: tool[0] for t in compiling if (tool := _TOOL.search(t.error))}
        return [
            each._replace(about=(tools[each.tasks[0]],)) if each.tasks[0] in tools else each
            for each in super().failures(tasks)
        ]


STEPS = TritonSteps
