"""NVIDIA, as the core sees it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import MappingProxyType

from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import Claim, GpuArch, GpuPlatform
from recipe_lint.model.facts import FrameworkFacts
from recipe_lint.model.package import Package
from recipe_lint.runtime.simulation import SimulatedMachine, Simulation
from recipe_lint.support.versions import release
from recipe_lint.vendors.interface import Vendor
from recipe_lint.vendors.nvidia import driver, driver_needs, floors, machines
from recipe_lint.vendors.nvidia.archs import GPUS, CudaArch, scan_fat_binaries

_BUILD_LABEL = re.compile(r"(?<!no)(?<!no_)cuda_?(?:(1\d|[7-9](?=\d(?!\d)))(\d(?!\d))?)?")
_NAME_SUFFIX = re.compile(r"-cu(?:da)?(1\d)(?!\d)")
_LOCAL_VERSION = re.compile(r"\+\w*?cu(1\d)\d")
_EXPECTATION = re.compile(r"cuda(?:[-_ ]?(1\d|[2-9]\d(?=\.|$)|9)(?:\.?\d+)?)?")
_OUTSIDE_TOOLKIT = (
    "cutensor",
    *(f"nvidia-{x}" for x in ("cudnn", "cudss", "cusparselt", "nccl", "nvshmem")),
)
_DEVICE_CHOICE = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
_CONTAINER_SETTINGS = ("NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES")


class Nvidia(Vendor):
    platform = GpuPlatform("CUDA", "NVIDIA", is_default=True)
    scanners, device_machines = (scan_fat_binaries,), ("cuda",)
    arch_examples, expectation_examples = "sm_90, 9.0 or H100", "cuda, or a major such as cuda12"
    common_gpu, gpus = CudaArch(80), GPUS
    libraries_for = MappingProxyType(
        {"kernel": "ptxas", "matmul": "cuBLAS", "fft": "cuFFT", "cholesky": "cuSOLVER"}
        | {"sparse": "cuSPARSE", "convolution": "cuDNN", "collective": "NCCL"}
    )
    toolkits = ("/usr/local/cuda", "/opt/cuda")
    shown_variables = (*_DEVICE_CHOICE, "CUDA_ROOT", *_CONTAINER_SETTINGS, "NCCL_P2P_DISABLE")
    kept_variables = (*_DEVICE_CHOICE, "CUDA_MPS_*", "NVIDIA_*", "NCCL_*")
    # These name network plugins, which live on the machine's library path.
    dropped_variables = ("NCCL_NET*",)
    machine_files = ("/opt/nvidia", "/run/nvidia/driver/usr")
    # After the usual ones: WSL's, Tegra's, then the sockets of the driver's services.
    device_files = (
        *("/dev/nvidia*", "/dev/dri", "/dev/dxg", "/dev/nvhost*", "/dev/nvmap", "/dev/nvgpu"),
        *("/run/nvidia-*/socket", "/var/run/nvidia-*/socket", "/tmp/nvidia-mps"),
    )
    gpu_files, socket_variables = "/dev/nvidia[0-9]*", ("CUDA_MPS_PIPE_DIRECTORY",)

    def parse_arch(self, text: str) -> GpuArch | None:
        return CudaArch.parse(text)

    def listed_archs(self, word: str, bare_has_ptx: bool) -> tuple[GpuArch, ...]:
        return CudaArch.listed(word, bare_has_ptx)

    def parse_expectation(self, text: str) -> str | None:
        match = _EXPECTATION.fullmatch(text)
        return f"cuda{match[1] or ''}" if match else None

    def claims(self, packages: Sequence[Package], framework: FrameworkFacts | None) -> list[Claim]:
        return [claim for package in packages for claim in _labels(package, framework)]

    def major_of(self, package: Package) -> int | None:
        labelled = [claim.major for claim in _labels(package, None) if claim.major]
        if (
            own := labelled
            or _NAME_SUFFIX.findall(package.key)
            or _LOCAL_VERSION.findall(package.version)
        ):
            return int(own[0])
        majors = {int(n) for need in package.depends for n in _NAME_SUFFIX.findall(need.name)}
        for need in package.requirements_on("cuda-version"):
            majors.update(filter(need.range.allows_major, range(9, 20)))
        return majors.pop() if len(majors) == 1 else None

    def package_name(self, name: str, subject: Subject, major: int | None) -> str:
        """The names of its wheels end in "-cu12" and the like; from CUDA 13, not the toolkit's."""
        if subject.ecosystem != "pip":
            return name
        declared = (need.name for package in subject.packages for need in package.depends)
        suffix = f"-cu{major}" if major and (major < 13 or name in _OUTSIDE_TOOLKIT) else ""
        return next((n for n in declared if name in (n, n.rpartition("-cu")[0])), name + suffix)

    def simulate(self, machine: SimulatedMachine, folder: Path) -> Simulation:
        from recipe_lint.vendors.nvidia.simulator.simulation import NvidiaSimulation

        return NvidiaSimulation(machine, folder)

    simulated_gpus = staticmethod(machines.cards_for)
    arch_of_card = staticmethod(machines.arch_of_card)
    newest_run_by = staticmethod(machines.cuda_of_driver)
    first_driver_for = staticmethod(machines.first_driver_for)
    driver_needs = staticmethod(driver_needs.driver_needs)
    compiler_version = staticmethod(floors.compiler_version)
    library_version = staticmethod(floors.version_of)
    why_refused = staticmethod(floors.why_refused)
    why_no_gpu = staticmethod(driver.why_no_gpu)
    wants_gpu = staticmethod(driver.wants_gpu)
    machine_fault = staticmethod(driver.machine_fault)
    is_present = staticmethod(driver.is_present)
    examine = staticmethod(driver.examine_driver)


def _labels(package: Package, framework: FrameworkFacts | None) -> Iterator[Claim]:
    """A dependency on `cuda-version` alone claims nothing."""
    if match := _BUILD_LABEL.search(package.build):
        major, minor = (int(digits) if digits else None for digits in match.groups())
        yield Claim(f"the build string is {package.build}", major, minor)
    compiler = package.variant.get("cuda_compiler_version", "None")
    if release(compiler) and "cpu" not in package.build:
        major, minor, *_ = *release(compiler), None
        yield Claim(f"cuda_compiler_version is {compiler}", major, minor)
    if package.requirements_on("__cuda"):
        yield Claim("it depends on __cuda")
    if framework and (major := framework.marked_major(package.key)):
        yield Claim(f"it includes {package}", major)


VENDOR = Nvidia()
