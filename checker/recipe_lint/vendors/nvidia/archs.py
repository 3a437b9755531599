"""NVIDIA's GPU architectures, and which code runs on which."""

import re
from dataclasses import dataclass

from recipe_lint.model.gpu import GpuArch
from recipe_lint.support.versions import Release

_SPELLING = re.compile(r"(sm_?|compute_)?(\d{1,2})\.?(\d)([af]?)(?:-real|(-virtual))?(?:\+ptx)?")


@dataclass(frozen=True)
class CudaArch(GpuArch):
    """Machine code (`sm_90`) or PTX (`compute_90`)."""

    number: int
    ptx: bool = False
    # "a" runs on exactly this GPU; "f" within its family.
    variant: str = ""

    @classmethod
    def parse(cls, text: str) -> "CudaArch | None":
        """Read `sm_90`, `compute_90`, `9.0`, `9.0+PTX`, `90a` or `90-real`."""
        if not (match := _SPELLING.fullmatch(text.strip().lower())):
            return None
        return cls(int(match[2] + match[3]), match[1] == "compute_" or bool(match[5]), match[4])

    @property
    def gpu(self) -> "CudaArch":
        return CudaArch(self.number)

    @property
    def version(self) -> str:
        return str(self.number)

    def runs_on(self, gpu: GpuArch) -> bool:
        if not isinstance(gpu, CudaArch) or gpu.number < self.number:
            return False
        if self.variant == "a":
            return gpu.number == self.number
        return (self.ptx and not self.variant) or gpu.number // 10 == self.number // 10

    def sort_key(self) -> tuple[Release, str]:
        return (self.number, self.ptx), self.variant

    def __str__(self) -> str:
        return f"{'compute' if self.ptx else 'sm'}_{self.number}{self.variant}"
