"""ONNX Runtime's steps."""

from typing import Any

from recipe_lint.frameworks.generic.steps import PackageSteps


class OnnxRuntimeSteps(PackageSteps):
    probe = "frameworks.onnxruntime.probe"
    cannot_compile = "ONNX Runtime compiles nothing without a GPU"

    def own_plan(self) -> dict[str, Any]:
        return {"cudnn": self.needed_library("libcudnn")}

    def opens_itself(self, path: str) -> bool:
        """A provider's constructors crash unless the core has prepared for it."""
        return "libonnxruntime_providers_" in path


STEPS = OnnxRuntimeSteps
