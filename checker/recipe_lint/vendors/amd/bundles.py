"""The architectures that Clang's offload bundles name. Only each bundle's index is read.

The formats are those of "Clang Offload Bundler" in Clang's documentation.
"""

import struct
import zlib
from collections.abc import Iterator

from recipe_lint.binaries.image import Image
from recipe_lint.binaries.scanning import ScannedFile, occurrences
from recipe_lint.model.binary import Scan
from recipe_lint.support import allowance as cost
from recipe_lint.support.compression import zstd
from recipe_lint.vendors.amd.archs import GfxArch
from recipe_lint.vendors.amd.kpack import pack_paths

_SECTION = ".hip_fatbin"
_PLAIN, _COMPRESSED = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
# An entry's offset and size, and the length of the name that follows.
_ENTRY = struct.Struct("<QQQ")
# By version: the size of a compressed bundle's header.
_HEADER_BYTES = {1: 20, 2: 24, 3: 32}
_ZLIB, _ZSTD = 0, 1
# Enough for some 200 entries. zstd yields nothing before a whole block, of up to 128 KiB.
_INDEX_BYTES = 16 * 1024
_PACKED_BYTES = 132 * 1024


def scan_bundles(file: ScannedFile) -> Scan:
    image = file.image
    # Only whole pages of the bundles are removed then, so an index that is left means nothing.
    if (packs := pack_paths(image)) is not None:
        return Scan(True, platform="ROCm", code_files=packs)
    section = image.section(_SECTION)
    if not section or not section.size:
        return Scan()
    # There is one for each source file, and the first version does not say where it ends.
    starts = occurrences(image, section.offset, section.size, _PLAIN, _COMPRESSED)
    indexes = (_index_at(image, start) for start in (starts if file.in_full else ()))
    archs = frozenset(arch for index in indexes for arch in _archs(index, image))
    return Scan(True, archs, platform="ROCm")


def _index_at(image: Image, start: int) -> bytes:
    """Empty where the signature is there by chance, or the bundle is damaged."""
    head = image.peek(start, _INDEX_BYTES)
    if not head.startswith(_COMPRESSED):
        return head
    version, method = struct.unpack("<4xHH", head[:8].ljust(8, b"\0"))
    if version not in _HEADER_BYTES or method not in (_ZLIB, _ZSTD):
        return b""
    packed = image.peek(start + _HEADER_BYTES[version], _PACKED_BYTES)
    image.spend(cost.FILE)
    decompressor = zstd.ZstdDecompressor() if method == _ZSTD else zlib.decompressobj()
    try:
        return decompressor.decompress(packed, _INDEX_BYTES)
    except (zstd.ZstdError, zlib.error):
        return b""


def _archs(index: bytes, image: Image) -> Iterator[GfxArch]:
    if not index.startswith(_PLAIN):
        return
    offset = len(_PLAIN) + 8
    for _ in range(int.from_bytes(index[len(_PLAIN) : offset], "little")):
        if offset + _ENTRY.size > len(index):
            return
        _, size, length = _ENTRY.unpack_from(index, offset)
        offset += _ENTRY.size + length
        image.spend(cost.MATCH)
        # Such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-.
        target = index[offset - length : offset].decode("latin-1").partition("-amdhsa-")[2]
        if size and (arch := GfxArch.parse(target.removeprefix("unknown").removeprefix("-"))):
            yield arch
