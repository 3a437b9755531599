"""The user's variables: which are shown, and what the probe gets."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from recipe_lint.runtime.isolation import probe_defaults

# No other variable ever appears in a report.
RELEVANT = (
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "CUDA_ROOT",
    "NVIDIA_VISIBLE_DEVICES",
    "NVIDIA_DRIVER_CAPABILITIES",
    "JAX_PLATFORMS",
    "JAX_PLATFORM_NAME",
    "JAX_SKIP_CUDA_CONSTRAINTS_CHECK",
    "XLA_FLAGS",
    "NCCL_P2P_DISABLE",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "PYTHONPATH",
)
_SEPARATORS = {"LD_LIBRARY_PATH": "[:;]", "LD_PRELOAD": "[: ]", "PYTHONPATH": ":", "PATH": ":"}


def relevant(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: variables[name] for name in RELEVANT if name in variables}


def entries(variables: Mapping[str, str], name: str) -> dict[str, str]:
    """A list's entries as they were written, each with what it means from any working folder."""
    written = re.split(_SEPARATORS[name], variables[name]) if variables.get(name) else []
    if name == "LD_PRELOAD":
        return {each: _absolute(each) if "/" in each else each for each in written if each}
    return {each: _absolute(each) for each in written}


def _absolute(entry: str) -> str:
    # Not `abspath`: ".." after a link leaves the link's target.
    return entry if entry.startswith(("/", "$")) else os.path.join(os.getcwd(), entry)


def for_probe(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """All of the user's, but for the choice of platform, which each step makes itself."""
    lists = {n: ":".join(entries(variables, n).values()) for n in _SEPARATORS if n in variables}
    # PYTHONSAFEPATH would keep Python from finding the probe.
    kept = without(variables, "JAX_PLATFORM_NAME", "PYTHONSAFEPATH")
    return kept | lists | probe_defaults(scratch)


def without(variables: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}


def cuda_data_folder(variables: Mapping[str, str]) -> str | None:
    """The CUDA root that XLA_FLAGS names."""
    flags = variables.get("XLA_FLAGS", "")
    given = re.findall(r"--xla_gpu_cuda_data_dir=(\"[^\"]*\"|'[^']*'|\S+)", flags)
    return _absolute(given[-1].strip("\"'")) if given else None
