"""The steps for PyTorch, and the load step for its extensions."""

import posixpath
from collections.abc import Sequence
from typing import Any

from recipe_lint.frameworks.generic.steps import PackageSteps
from recipe_lint.linking.modules import top_level_names
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import StepResult


class PyTorchSteps(PackageSteps):
    probe = "frameworks.pytorch.probe"

    def own_plan(self) -> dict[str, Any]:
        subject = self.target.subject
        binaries = subject.binaries.values()
        holders = [each.path for each in binaries if each.facts.has_gpu_code]
        # An extension names its operators after its package or its module.
        stems = (posixpath.basename(each.opened_as).partition(".")[0] for each in binaries)
        return {
            "cudnn": self.needed_library("libcudnn"),
            "nvrtc": self.needed_library("libnvrtc"),
            "namespaces": [*top_level_names(subject.packages, subject.source), *stems],
            "gpu_libraries": holders,
            "needs_gpu_kernels": bool(subject.claims or holders),
        }

    def compile_for(self, gpus: Sequence[GpuArch]) -> StepResult:
        if not self.needed_library("libnvrtc"):
            return StepResult("skipped", "this build does not ask for NVRTC")
        return super().compile_for(gpus)


STEPS = PyTorchSteps
