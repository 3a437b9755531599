"""AMD's kernel driver and GPUs, as /dev and /sys show them. ROCm needs no driver library."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from recipe_lint.model.report import Hit
from recipe_lint.runtime.host import (
    NO_GPU_VISIBLE,
    GpuSetup,
    cards_of,
    is_withheld,
    names_in,
    text_of,
)
from recipe_lint.support.text import plural
from recipe_lint.support.versions import release
from recipe_lint.vendors.amd.archs import GfxArch

KFD = "/dev/kfd"
# In the order in which they apply. HIP also obeys CUDA's, unless it is given its own.
MASKS = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
_AMD = "0x1002"


class Kernel(NamedTuple):
    # The module's version, which only AMD's own build of it has.
    module: str | None
    kernel_modules: tuple[str, ...]
    # /dev/kfd and each GPU's node, with whether this user may open it.
    nodes: Mapping[str, bool]
    cards: tuple[str, ...] | None
    # The nodes that are closed to this user although their mode is not.
    withheld: tuple[str, ...]


class Gpu(NamedTuple):
    name: str
    # The kernel's number: 90010 for gfx90a.
    arch: int
    node: str


@dataclass(frozen=True, kw_only=True)
class AmdSetup(GpuSetup):
    kernel: Kernel
    # All that the kernel has, also those whose node a container was not given.
    known: tuple[Gpu, ...]
    # The variable that leaves none of them visible.
    mask: str | None

    @property
    def reachable(self) -> list[Gpu]:
        return [gpu for gpu in self.known if gpu.node in self.kernel.nodes]

    def hiding(self, variables: Mapping[str, str]) -> Iterator[Hit]:
        if self.mask:
            value = variables[self.mask]
            lines = f"{self.mask}={value}", f"the kernel has {plural(len(self.reachable), 'GPU')}"
            yield Hit({"variable": self.mask, "value": value}, None, lines, about=(NO_GPU_VISIBLE,))

    def records(self) -> dict[str, Any]:
        # The keys that a driver's library would fill are there for every vendor.
        driver: dict[str, Any] = dict.fromkeys(("path", "version", "cuda", "init"))
        driver |= {"via": "", "error": "", "others": [], "unreached": [], "hidden": bool(self.mask)}
        gpus = [gpu._asdict() | {"context": None} for gpu in self.reachable]
        return {"machine": self.kernel, "driver": driver | {"gpus": gpus, "total": len(gpus)}}

    def overview(self) -> dict[str, list[str]]:
        module = "kernel module amdgpu" if self.kernel.kernel_modules else "no amdgpu kernel module"
        return {
            "Machine": [module, ", ".join(self.kernel.nodes) or f"no {KFD}"],
            "GPUs": [f"{index}: {gpu.name}" for index, gpu in enumerate(self.reachable)],
        }


def read_setup(root: Path, variables: Mapping[str, str]) -> AmdSetup:
    known = tuple(_gpus(root / "sys/class/kfd/kfd/topology/nodes"))
    paths = {node: root / node[1:] for node in (KFD, *(gpu.node for gpu in known))}
    kernel = Kernel(
        module=text_of(root / "sys/module/amdgpu/version") or None,
        kernel_modules=("amdgpu",) * os.path.exists(root / "sys/module/amdgpu"),
        nodes={n: os.access(p, os.R_OK | os.W_OK) for n, p in paths.items() if os.path.exists(p)},
        cards=cards_of(_AMD, root),
        withheld=tuple(node for node, path in paths.items() if is_withheld(path)),
    )
    visible, mask = _visible([gpu for gpu in known if gpu.node in kernel.nodes], variables)
    # With the override, ROCm takes every GPU for that one.
    pretended = release(variables.get(OVERRIDE, ""))
    archs = (
        GfxArch.numbered(*pretended) if len(pretended) == 3 else GfxArch(g.name) for g in visible
    )
    return AmdSetup(tuple(archs), None, kernel=kernel, known=known, mask=mask)


def _gpus(topology: Path) -> Iterator[Gpu]:
    for name in sorted(names_in(topology), key=release):
        facts = dict(re.findall(r"(?m)^(\w+) (\d{1,20})$", text_of(topology / name / "properties")))
        # The CPUs are nodes too, with zero here.
        if number := int(facts.get("gfx_target_version", 0)):
            arch = GfxArch.numbered(number // 10000, number // 100 % 100, number % 100)
            yield Gpu(arch.name, number, f"/dev/dri/renderD{facts.get('drm_render_minor', '')}")


def _visible(gpus: list[Gpu], variables: Mapping[str, str]) -> tuple[list[Gpu], str | None]:
    """Those that the variables leave, or else the variable that leaves none."""
    of_hip = [name for name in MASKS[1:] if variables.get(name)][:1]
    for name in [MASKS[0]] * (MASKS[0] in variables) + of_hip if gpus else ():
        if "GPU-" in variables[name]:
            continue  # Which GPU has that UUID is not read.
        indices, chosen = [str(index) for index in range(len(gpus))], []
        for entry in map(str.strip, variables[name].split(",")):
            if entry not in indices:
                break
            chosen.append(gpus[int(entry)])
        if not (gpus := chosen):
            return [], name
    return gpus, None
