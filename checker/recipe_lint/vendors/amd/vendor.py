"""AMD, as the core sees it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import Claim, GpuArch, GpuPlatform
from recipe_lint.model.facts import FrameworkFacts
from recipe_lint.model.package import Package
from recipe_lint.model.report import StepResult
from recipe_lint.runtime.host import GpuSetup
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.vendors.amd.archs import GfxArch
from recipe_lint.vendors.amd.bundles import scan_bundles
from recipe_lint.vendors.amd.setup import KFD, MASKS, OVERRIDE, read_setup
from recipe_lint.vendors.interface import Vendor

# As in jax-rocm7-plugin, jax-rocm60-plugin, 2.9.0+rocm6.4 and rocm63_py312h0_0.
_LABEL = re.compile(r"(?<![a-z])(?<!no_)rocm_?(?:(1\d|[4-9])\.?(\d)?)?(?![a-z])")
_EXPECTATION = re.compile(r"rocm(?:[-_ ]?(1\d|[4-9])(?:\.?\d+)?)?")


class Amd(Vendor):
    platform = GpuPlatform("ROCm", "AMD")
    scanners, device_machines = (scan_bundles,), ("amdgpu",)
    arch_examples, expectation_examples = "gfx90a", "rocm"
    common_gpu = GfxArch("gfx90a")
    libraries_for = MappingProxyType(
        {"matmul": "rocBLAS", "fft": "rocFFT", "cholesky": "rocSOLVER"}
        | {"sparse": "rocSPARSE", "convolution": "MIOpen", "collective": "RCCL"}
    )
    shown_variables = (*MASKS, OVERRIDE, "ROCM_PATH")
    kept_variables = (*MASKS, "HSA_*", "NCCL_*", "RCCL_*")
    dropped_variables = ("NCCL_NET*", "HSA_TOOLS_LIB")
    machine_files, device_files = ("/opt/rocm*", "/opt/amdgpu"), (KFD, "/dev/dri", "/dev/dxg")
    gpu_files = "/dev/dri/renderD*"

    def parse_arch(self, text: str) -> GpuArch | None:
        return GfxArch.parse(text)

    def parse_expectation(self, text: str) -> str | None:
        match = _EXPECTATION.fullmatch(text)
        return f"rocm{match[1] or ''}" if match else None

    def claims(self, packages: Sequence[Package], framework: FrameworkFacts | None) -> list[Claim]:
        return [claim for package in packages for claim in _labels(package, bool(framework))]

    def major_of(self, package: Package) -> int | None:
        return next((claim.major for claim in _labels(package, True) if claim.major), None)

    def why_no_gpu(
        self, subject: Subject, launcher: Launcher, variables: Mapping[str, str]
    ) -> StepResult | None:
        setup = read_setup(Path("/"), variables)
        if KFD not in setup.kernel.nodes:
            return StepResult("skipped", f"there is no {KFD} on this machine")
        if not setup.gpus:
            return StepResult("skipped", "no AMD GPU is visible")
        if not setup.kernel.nodes[KFD]:
            return StepResult(
                "inconclusive", f"this user may not open {KFD}; run `recipe-lint doctor`"
            )
        return None

    def wants_gpu(self, error: str) -> bool:
        return bool(re.search("hipErrorNoDevice|no ROCm-capable device|No (HIP|AMD) GPUs", error))

    def machine_fault(self, error: str) -> str | None:
        is_full = re.search(
            "(?i)hipErrorOutOfMemory|HIP.{1,8}out.of.memory|RESOURCE_EXHAUSTED", error
        )
        return "the GPU's memory is taken" if is_full else None

    def is_present(self, root: Path) -> bool:
        kernel = read_setup(root, {}).kernel
        return bool(kernel.nodes or kernel.cards)

    def examine(
        self, analysis: Analysis, root: Path, launcher: Launcher, variables: Mapping[str, str]
    ) -> GpuSetup:
        return read_setup(root, variables)


def _labels(package: Package, by_name: bool) -> Iterator[Claim]:
    """ROCm's own tools are named after it too, so a name counts only for a framework's parts."""
    texts = {
        f"the build string is {package.build}": package.build,
        f"the version is {package.version}": package.version.partition("+")[2],
        f"it includes {package}": package.key if by_name else "",
    }
    for evidence, text in texts.items():
        if match := _LABEL.search(text):
            major, minor = (int(digits) if digits else None for digits in match.groups())
            yield Claim(evidence, major, minor)


VENDOR = Amd()
