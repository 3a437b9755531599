"""JAX as the core sees it."""

from collections.abc import Mapping
from types import MappingProxyType

from recipe_lint.frameworks.interface import Framework
from recipe_lint.frameworks.jax import plans
from recipe_lint.frameworks.jax.stubs import scan_stubs
from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.subject import Subject
from recipe_lint.support.errors import CannotRunHereError

_PLATFORM_CHOICE = ("JAX_PLATFORMS", "JAX_PLATFORM_NAME")
_MEMORY_CHOICE = tuple(
    f"XLA_PYTHON_CLIENT_{n}" for n in ("PREALLOCATE", "MEM_FRACTION", "ALLOCATOR")
)


class Jax(Framework):
    name, compiler = "jax", "XLA"
    toolkit_variable = "CUDA_ROOT"
    modules = ("jax", "jaxlib")
    gpu_files = ("jax_plugins/xla_cuda*/xla_cuda_plugin.so",)
    scanners = (scan_stubs,)
    shown_variables = (
        *_PLATFORM_CHOICE,
        "JAX_SKIP_CUDA_CONSTRAINTS_CHECK",
        "XLA_FLAGS",
        *_MEMORY_CHOICE,
    )
    suspect_variables = ("XLA_FLAGS",)
    # Each step chooses its own platform. Other work may share the GPU, so it takes little memory.
    probe_variables = MappingProxyType(
        {
            "JAX_PLATFORMS": "cpu",
            "JAX_PLATFORM_NAME": None,
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
    )

    def isolating_variables(self, analysis: Analysis) -> dict[str, str]:
        if not analysis.source.in_site("jaxlib"):
            raise CannotRunHereError("a plugin cannot run without jaxlib; check them together")
        return plans.tool_variables(analysis)

    def toolkit_setting(self, subject: Subject) -> str:
        flag = "--xla_gpu_cuda_data_dir in XLA_FLAGS"
        return self.toolkit_variable if plans.reads_cuda_root(subject) else flag

    def toolkits_in(self, variables: Mapping[str, str], subject: Subject) -> dict[str, str | None]:
        root = super().toolkits_in(variables, subject) if plans.reads_cuda_root(subject) else {}
        return {"XLA_FLAGS": plans.data_folder_in(variables), **root}


FRAMEWORK = Jax()
