"""TensorFlow as the core sees it."""

from recipe_lint.frameworks.interface import Framework


class TensorFlow(Framework):
    name, modules, compiler = "tensorflow", ("tensorflow",), "XLA"
    toolkit_variable = "CUDA_DIR"
    suspect_variables = ("XLA_FLAGS", "TF_XLA_FLAGS")
    shown_variables = (*suspect_variables, toolkit_variable)


FRAMEWORK = TensorFlow()
