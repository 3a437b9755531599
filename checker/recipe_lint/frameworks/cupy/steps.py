"""CuPy's steps."""

from collections.abc import Sequence
from typing import Any

from recipe_lint.frameworks.generic.steps import PackageSteps
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Failure, StepResult, TaskResult

_HEADER = "cuda_fp16.h"


class CuPySteps(PackageSteps):
    probe = "frameworks.cupy.probe"

    def own_plan(self) -> dict[str, Any]:
        return {"optional": self.optional_libraries()}

    def compile_for(self, gpus: Sequence[GpuArch]) -> StepResult:
        if "NVRTC" in self.optional_libraries():
            return StepResult("skipped", "NVRTC is optional in this install, and absent")
        return super().compile_for(gpus)

    def failures(self, tasks: Sequence[TaskResult]) -> list[Failure]:
        lacking = {t.name for t in tasks if _HEADER in t.error or "CUDA headers" in t.error}
        summary = f"NVRTC finds no {_HEADER} to compile with"
        return [
            each._replace(summary=summary, about=(_HEADER,))
            if lacking.intersection(each.tasks)
            else each
            for each in super().failures(tasks)
        ]


STEPS = CuPySteps
