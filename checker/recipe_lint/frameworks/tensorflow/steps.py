"""TensorFlow's steps."""

from typing import Any

from recipe_lint.frameworks.generic.steps import PackageSteps


class TensorFlowSteps(PackageSteps):
    probe = "frameworks.tensorflow.probe"
    cannot_compile = "TensorFlow compiles only for a GPU that is there"

    def own_plan(self) -> dict[str, Any]:
        names = {lookup.name for lookup in self.target.graph.lookups()}
        return {"has_loader": any(name.startswith("libcudart") for name in names)}


STEPS = TensorFlowSteps
