"""CuPy as the core sees it."""

import os

from recipe_lint.frameworks.interface import Framework
from recipe_lint.linking.analysis import Analysis


class CuPy(Framework):
    name, modules = "cupy", ("cupy",)
    gpu_files = ("cupy_backends/cuda",)
    shown_variables = ("CUDA_PATH", "CUDA_HOME")
    toolkit_variable = "CUDA_PATH"

    def isolating_variables(self, analysis: Analysis) -> dict[str, str]:
        """Unless it is given a toolkit, CuPy 13 prefers the machine's headers to the target's."""
        is_left = "the CUDA runtime" in analysis.environment.left_to_machine
        root = os.environ.get("CUDA_PATH") if is_left else analysis.source.prefix
        return {"CUDA_PATH": root} if root else {}


FRAMEWORK = CuPy()
