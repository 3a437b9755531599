"""CuPy as the core sees it."""

from recipe_lint.frameworks.interface import Framework


class CuPy(Framework):
    name, modules = "cupy", ("cupy",)
    shown_variables = ("CUDA_PATH", "CUDA_HOME")
    toolkit_variable = "CUDA_PATH"


FRAMEWORK = CuPy()
