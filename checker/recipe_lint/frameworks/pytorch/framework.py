"""PyTorch as the core sees it."""

from recipe_lint.frameworks.interface import Framework
from recipe_lint.linking.subject import Subject


class PyTorch(Framework):
    name, modules = "pytorch", ("torch",)
    gpu_files = ("torch/lib/libtorch_cuda.so",)
    shown_variables = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF")

    def is_extended_by(self, subject: Subject) -> bool:
        links = (name for binary in subject.binaries.values() for name in binary.facts.needed)
        return "libc10.so" in links and bool(subject.source.in_site("torch/__init__.py"))


FRAMEWORK = PyTorch()
