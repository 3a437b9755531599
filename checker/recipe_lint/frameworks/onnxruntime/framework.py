"""ONNX Runtime as the core sees it."""

from recipe_lint.frameworks.interface import Framework


class OnnxRuntime(Framework):
    name, modules = "onnxruntime", ("onnxruntime",)


FRAMEWORK = OnnxRuntime()
