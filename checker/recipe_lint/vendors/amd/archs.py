"""AMD's GPU architectures: which code runs on which."""

import re
from dataclasses import dataclass

from recipe_lint.model.binary import GpuArch

# What follows a colon, such as "xnack-", is a mode of the same GPU.
_SPELLING = re.compile(r"(gfx\d{1,2}\d[0-9a-f]|gfx\d{1,2}(?:-\d)?-generic)(?::[a-z]+[+-])*")
# The GPUs that each family's code runs on, from "AMDGPU Generic Processors" in LLVM's guide.
_FAMILIES = {
    "gfx9-generic": "gfx90[02469c]",
    "gfx9-4-generic": "gfx9[45].",
    "gfx10-1-generic": "gfx101.",
    "gfx10-3-generic": "gfx103.",
    "gfx11-generic": "gfx11[05].",
    "gfx11-7-generic": "gfx117.",
    "gfx12-generic": "gfx120.",
    "gfx12-5-generic": "gfx125.",
}
# SPIR-V, which the runtime compiles for whichever GPU there is.
PORTABLE = "amdgcnspirv"


@dataclass(frozen=True)
class GfxArch(GpuArch):
    """Unlike NVIDIA's, code for one GPU runs on no other."""

    name: str

    @classmethod
    def parse(cls, text: str) -> "GfxArch | None":
        word = text.strip().lower()
        match = _SPELLING.fullmatch(word)
        return cls(match[1] if match else word) if match or word == PORTABLE else None

    @classmethod
    def numbered(cls, major: int, minor: int, stepping: int) -> "GfxArch":
        return cls(f"gfx{major}{minor:x}{stepping:x}")

    @property
    def gpu(self) -> "GfxArch":
        return self

    @property
    def version(self) -> str:
        """9.0.10 for gfx90a, as ROCm itself numbers it."""
        if match := re.fullmatch(r"gfx(\d+)(\d)(\w)", self.name):
            return f"{match[1]}.{match[2]}.{int(match[3], 16)}"
        return ".".join(re.findall(r"\d+", self.name)) or "99"

    def runs_on(self, gpu: GpuArch) -> bool:
        served = ".*" if self.name == PORTABLE else _FAMILIES.get(self.name, self.name)
        return isinstance(gpu, GfxArch) and (gpu == self or bool(re.fullmatch(served, gpu.name)))

    def __str__(self) -> str:
        return self.name
