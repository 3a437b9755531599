"""The GPU architectures in NVIDIA's fat binaries. Only headers are read."""

import struct
from collections.abc import Iterator

from recipe_lint.binaries.image import Image
from recipe_lint.binaries.scanning import ScannedFile
from recipe_lint.binaries.search import loaded_ranges, occurrences
from recipe_lint.model.binary import Scan
from recipe_lint.model.gpu import GpuArch
from recipe_lint.support import allowance as cost
from recipe_lint.vendors.nvidia.archs import CudaArch

_SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_SIGNATURE = struct.pack("<IH", 0xBA55ED50, 1)
_CONTAINER = struct.Struct("<6sHQ")
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")
_PTX, _MACHINE_CODE = 1, 2
_VARIANT_FLAGS = {"a": 1 << 20, "f": 1 << 21}
_LONGEST_PADDING = 4096


def scan_fat_binaries(file: ScannedFile) -> Scan:
    image = file.image
    # Without section headers, only a search through the file tells whether it has any.
    archs = frozenset(_archs(image) if file.in_full or not image.sections else ())
    has_section = any(section.size for section in map(image.section, _SECTIONS) if section)
    return Scan(has_section or bool(archs), archs if file.in_full else frozenset())


def _archs(image: Image) -> Iterator[GpuArch]:
    for offset in _containers(image):
        _, header_size, size = _CONTAINER.unpack(image.peek(offset, 16).ljust(16, b"\0"))
        offset += header_size
        end = min(offset + size, image.size)
        while offset + _ENTRY.size <= end:
            kind, header_size, size, number, flags = _ENTRY.unpack(image.peek(offset, _ENTRY.size))
            if header_size < _ENTRY.size:
                break
            variant = next((name for name, bit in _VARIANT_FLAGS.items() if flags & bit), "")
            image.spend(cost.NAME)
            if kind in (_PTX, _MACHINE_CODE) and 10 <= number < 1000:
                yield CudaArch(number, kind == _PTX, variant)
            offset += header_size + size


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
