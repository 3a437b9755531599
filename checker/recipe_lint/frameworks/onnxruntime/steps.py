"""ONNX Runtime's steps."""

from collections.abc import Sequence
from typing import Any

from recipe_lint.frameworks.generic.steps import PackageSteps
from recipe_lint.model.report import Failure, TaskResult


class OnnxRuntimeSteps(PackageSteps):
    probe = "frameworks.onnxruntime.probe"
    cannot_compile = "ONNX Runtime compiles nothing without a GPU"

    def own_plan(self) -> dict[str, Any]:
        # Whoever asks `doctor` may not know of preload_dlls().
        is_for_user = self.target.environment.includes_machine
        return {"cudnn": self.needed_library("libcudnn"), "tries_alone": is_for_user}

    def failures(self, tasks: Sequence[TaskResult]) -> list[Failure]:
        if found := super().failures([task for task in tasks if task.name != "alone"]):
            return found
        return [
            Failure(
                "unless preload_dlls() is called first, it falls back to the CPU",
                evidence=(task.error.partition("\n")[0][:400],),
                kind="on-condition",
                values={"remedy": "call `onnxruntime.preload_dlls()` before making a session"},
                fault_in="packages",
            )
            for task in tasks
            if task.name == "alone" and task.failed
        ]

    def opens_itself(self, path: str) -> bool:
        """A provider's constructors crash unless the core has prepared for it."""
        return "libonnxruntime_providers_" in path


STEPS = OnnxRuntimeSteps
