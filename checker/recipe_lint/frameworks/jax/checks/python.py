"""Whether the user's Python has a JAX that could use a GPU at all."""

from collections.abc import Mapping
from typing import NamedTuple

from recipe_lint.checks.base import CannotTell, Context, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing
from recipe_lint.vendors.nvidia.setup import nvidia_setup


class Builds(NamedTuple):
    # By CUDA major: the oldest GPU architecture that its builds run on.
    oldest_gpu: Mapping[int, int]
    # What to install where there is no driver to go by.
    default: int


@check("python-has-cuda-jax", Builds, "machine")
def python_has_cuda_jax(context: Context, builds: Builds) -> Results:
    assert context.machine
    python, subject = context.machine.python, context.subject
    values = {"python": python.path, "major": _best_major(context, builds)}
    lines = tuple(f"{name} is imported from {path}" for name, path in python.modules.items())
    if absent := [name for name in ("jax", "jaxlib") if name not in python.modules]:
        searched = f"it imports from {', '.join(python.folders)}"
        yield Hit(values | {"absent": listing(absent)}, None, (*lines, searched), "absent")
    elif not subject.framework:
        yield CannotTell(f"no installed package owns {python.modules['jaxlib']}")
    # A build that claims CUDA and lacks it is broken, which other rules explain.
    elif not subject.claims and not subject.backends and not subject.damaged:
        yield Hit(values, None, (*lines, "jaxlib has no GPU backend, and there is no CUDA plugin"))


def _best_major(context: Context, builds: Builds) -> int:
    driver = nvidia_setup(context.machine).driver
    if not driver.cuda or driver.is_stub:
        return builds.default
    fitting = (
        major
        for major, oldest in builds.oldest_gpu.items()
        if major <= driver.cuda[0] and all(gpu.arch >= oldest for gpu in driver.gpus if gpu.arch)
    )
    return max(fitting, default=builds.default)
