"""JAX, as the core sees it."""

from collections.abc import Mapping
from types import MappingProxyType

from recipe_lint.frameworks.interface import Framework
from recipe_lint.frameworks.jax import plans
from recipe_lint.frameworks.jax.steps import JaxSteps
from recipe_lint.frameworks.jax.stubs import scan_stubs
from recipe_lint.linking.analysis import Analysis
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.runtime.steps import Steps
from recipe_lint.support.errors import CannotRunHereError


class Jax(Framework):
    name, title, compiler = "jax", "JAX", "XLA"
    modules = ("jax", "jaxlib")
    scanners = (scan_stubs,)
    shown_variables = (
        "JAX_PLATFORMS",
        "JAX_PLATFORM_NAME",
        "JAX_SKIP_CUDA_CONSTRAINTS_CHECK",
        "XLA_FLAGS",
    )
    suspect_variables = ("XLA_FLAGS",)
    # Each step chooses its own platform, writes no cache, and takes little of a GPU's memory.
    probe_variables = MappingProxyType(
        {
            "JAX_PLATFORMS": "cpu",
            "JAX_PLATFORM_NAME": None,
            "JAX_ENABLE_COMPILATION_CACHE": "false",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
    )

    def steps(self, analysis: Analysis, launcher: Launcher, variables: Mapping[str, str]) -> Steps:
        return JaxSteps(analysis, launcher, variables)

    def isolating_variables(self, analysis: Analysis) -> dict[str, str]:
        if not analysis.source.in_site("jaxlib"):
            raise CannotRunHereError("a plugin cannot run without jaxlib; check them together")
        return plans.tool_variables(analysis)

    def toolkits_in(self, variables: Mapping[str, str]) -> dict[str, str | None]:
        return {
            "XLA_FLAGS": plans.data_folder_in(variables),
            "CUDA_ROOT": variables.get("CUDA_ROOT"),
        }


FRAMEWORK = Jax()
