"""NVIDIA's GPU architectures: which code runs on which, and which a fat binary's headers name."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace

from recipe_lint.binaries.image import Image
from recipe_lint.binaries.scanning import ScannedFile, loaded_ranges, occurrences
from recipe_lint.model.binary import GpuArch, Scan
from recipe_lint.support import allowance as cost
from recipe_lint.support.versions import Release, dotted

# In `ElfFacts.built_with`: the newest version of PTX in the file.
PTX = "PTX"

_SPELLING = re.compile(r"(sm_?|compute_)?(\d{1,2})\.?(\d)([af]?)(?:-real|(-virtual))?(?:\+ptx)?")
_SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_SIGNATURE = struct.pack("<IH", 0xBA55ED50, 1)
_CONTAINER = struct.Struct("<6sHQ")
# Kind, sizes of the header and the code, the code's minor and major version, architecture, flags.
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_PTX, _MACHINE_CODE = 1, 2
# `nvcc --concat` compresses several images as one entry. Its header has their count at byte 64,
# and from byte 72 a header for each.
_CONCATENATED = 0x100
_COUNT_AT, _FIRST_IMAGE_AT, _IMAGE_HEADER_BYTES = 64, 72, 64
_VARIANT_FLAGS = {"a": 1 << 20, "f": 1 << 21}
_LONGEST_PADDING = 4096
# Jetson's. By NVIDIA's programming guide, machine code is compatible neither among nor with them.
_TEGRA = (32, 53, 62, 72, 87, 101, 110)
_CARDS = (30, 35, 37, 50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 120, 121)
# It stands for those that do not exist yet, which only PTX can serve.
_LATER = 9999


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

    @classmethod
    def listed(cls, text: str, bare_has_ptx: bool) -> "tuple[CudaArch, ...]":
        """The code that one word of a build's list asks for. CMake's `90` is both kinds."""
        if not (arch := cls.parse(text)):
            return ()
        is_both = text.lower().endswith("+ptx") or (bare_has_ptx and text.rstrip("af").isdigit())
        return (arch, replace(arch, ptx=True)) if is_both else (arch,)

    @property
    def is_specific(self) -> bool:
        return bool(self.variant)

    @property
    def only_beside(self) -> str | None:
        return "aarch64" if self.number in _TEGRA else None

    @property
    def counterpart(self) -> "CudaArch":
        first = self.number // 10 * 10
        return CudaArch(first if first in _CARDS else 100)

    @property
    def gpu(self) -> "CudaArch":
        return CudaArch(self.number)

    @property
    def version(self) -> str:
        return str(self.number)

    def runs_on(self, gpu: GpuArch) -> bool:
        if not isinstance(gpu, CudaArch) or gpu.number < self.number:
            return False
        if self.ptx and not self.variant:
            return True
        if self.variant == "a" or self.only_beside or gpu.only_beside:
            return gpu.number == self.number
        return gpu.number // 10 == self.number // 10

    def sort_key(self) -> tuple[Release, str]:
        return (self.number, self.ptx), self.variant

    def __str__(self) -> str:
        name = f"{'compute' if self.ptx else 'sm'}_{self.number}{self.variant}"
        return "later GPUs" if self.number == _LATER else name


GPUS = tuple(map(CudaArch, sorted((*_CARDS, *_TEGRA, _LATER))))


def scan_fat_binaries(file: ScannedFile) -> Scan:
    image = file.image
    # Without section headers, only a search through the file tells whether it has any.
    code = set(_code(image) if file.in_full or not image.sections else ())
    has_section = any(section.size for section in map(image.section, _SECTIONS) if section)
    if not file.in_full:
        return Scan(has_section or bool(code))
    ptx = max((version for arch, version in code if arch.ptx and version[0]), default=())
    archs = frozenset(arch for arch, _ in code)
    return Scan(has_section or bool(code), archs, built_with={PTX: dotted(ptx)} if ptx else {})


def _code(image: Image) -> Iterator[tuple[CudaArch, Release]]:
    for kind, _, _, minor, major, number, flags in _entries(image):
        variant = next((name for name, bit in _VARIANT_FLAGS.items() if flags & bit), "")
        image.spend(cost.NAME)
        if kind in (_PTX, _MACHINE_CODE) and 10 <= number < 1000:
            yield CudaArch(number, kind == _PTX, variant), (major, minor)


def _entries(image: Image) -> Iterator[tuple[int, ...]]:
    for offset in _containers(image):
        _, header_size, size = _CONTAINER.unpack(image.peek(offset, 16).ljust(16, b"\0"))
        offset += header_size
        end = min(offset + size, image.size)
        while offset + _ENTRY.size <= end:
            kind, header_size, size, *_ = entry = _ENTRY.unpack(image.peek(offset, _ENTRY.size))
            if header_size < _ENTRY.size:
                break
            yield entry
            if kind == _CONCATENATED:
                yield from _concatenated(image, offset, min(offset + header_size, end))
            offset += header_size + size


def _concatenated(image: Image, start: int, end: int) -> Iterator[tuple[int, ...]]:
    """The images that an entry's header lists. No count leads beyond that header's `end`."""
    count = int.from_bytes(image.peek(start + _COUNT_AT, 4), "little")
    offsets = range(start + _FIRST_IMAGE_AT, end - _IMAGE_HEADER_BYTES + 1, _IMAGE_HEADER_BYTES)
    return (_ENTRY.unpack(image.peek(offset, _ENTRY.size)) for offset in offsets[:count])


def _containers(image: Image) -> Iterator[int]:
    if not image.sections:
        for offset, size in loaded_ranges(image):
            yield from occurrences(image, offset, size, _SIGNATURE)
    for section in filter(None, map(image.section, _SECTIONS)):
        offset, end = section.offset, min(section.offset + section.size, image.size)
        while offset + _CONTAINER.size <= end:
            signature, header_size, size = _CONTAINER.unpack(image.peek(offset, _CONTAINER.size))
            if signature == _SIGNATURE and header_size >= _CONTAINER.size:
                yield offset
                offset += header_size + size
            elif (gap := image.peek(offset + 1, _LONGEST_PADDING).find(_SIGNATURE)) >= 0:
                offset += 1 + gap
            else:
                break
