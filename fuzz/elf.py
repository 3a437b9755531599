"""The ELF reader, asked for everything that it can read."""

import tempfile
from functools import cache
from pathlib import Path
from typing import IO

from fixtures.compiler import (
    compile_c,
    concatenated_entry,
    dlopen_note,
    fatbin_section,
    hip_section,
    kpack_reference,
    offload_bundle,
    section,
)
from fixtures.elf_edits import without_section_headers
from fixtures.small_jax import cudnn_getter
from recipe_lint.binaries.reader import read_elf
from recipe_lint.frameworks.jax.stubs import scan_stubs
from recipe_lint.model.binary import Damage, ElfFacts, ElfRequest, SymbolQuery
from recipe_lint.support.extent import Extent
from recipe_lint.vendors.amd.bundles import scan_bundles
from recipe_lint.vendors.nvidia.archs import scan_fat_binaries

_REQUEST = ElfRequest(
    symbols=(SymbolQuery("FLAGS_", "lib*"),), scanners=(scan_fat_binaries, scan_bundles, scan_stubs)
)
_SOURCE = """
int other(void); static volatile int FLAGS_local;
const char *name(void) { FLAGS_local = other(); return "libcudnn_ops.so.9"; }
"""
_BUNDLES = hip_section(
    offload_bundle(["gfx90a:xnack-", "gfx11-generic"]).rstrip(b"\0"),
    offload_bundle(["gfx942"], 3),
    offload_bundle(["gfx1030"], 1, "zlib"),
)
_CONCATENATED = fatbin_section(concatenated_entry(["sm_80", "sm_100f"]))
_PACKED = section(
    ".rocm_kpack_ref", kpack_reference("a.kpack", "../.kpack/long_name_@GFXARCH@.kpack")
)
# Without padding, nearly every byte that the fuzzer changes is one that is read.
_SMALL = ["-nostdlib", "-Wl,-z,max-page-size=16,-z,noseparate-code,-z,norelro"]


def seeds() -> list[bytes]:
    files = []
    with tempfile.TemporaryDirectory() as scratch:
        for cc, flags, stubs in (
            ("gcc", [], {"cufft": "11", "cusolver": ""}),
            ("gcc", ["-m32", "-Wl,--hash-style=sysv"], {}),
            ("aarch64-linux-gnu-gcc", [], {"cufft": "11"}),
            ("aarch64-linux-gnu-gcc", ["-mbig-endian"], {}),
        ):
            options = {"cc": cc, "flags": [*_SMALL, *flags]}
            other = compile_c(
                Path(scratch, "libother.so"),
                "int other(void) { return 1; }",
                soname="libother.so",
                versions="OTHER_1 { global: *; };",
                **options,
            )
            path = compile_c(
                Path(scratch, "libseed.so"),
                _SOURCE
                + (_PACKED if "-m32" in flags else _BUNDLES)
                + _CONCATENATED
                + cudnn_getter(91002)
                + dlopen_note('[{"soname":["libz.so.1"]}]'),
                soname="libseed.so",
                links=[other],
                runpath="$ORIGIN:/lib",
                versions="SEED_1 { global: name; };",
                stubs=stubs,
                gpu=["sm_90a", "compute_90"],
                **options,
            )
            files += [path.read_bytes(), without_section_headers(path).read_bytes()]
    return files


@cache
def _scratch() -> IO[bytes]:
    return tempfile.TemporaryFile(buffering=0)


def parse(data: bytes) -> None:
    file = _scratch()
    file.seek(0)
    file.write(data)
    file.truncate()
    assert isinstance(read_elf(Extent.of_file(file.fileno()), _REQUEST), ElfFacts | Damage)
