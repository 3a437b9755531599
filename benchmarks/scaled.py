"""Generated inputs of any size. Each function returns the arguments that check its input."""

import os
from pathlib import Path

from benchmarks.timing import Command
from fixtures import small_jax
from fixtures.channel import write_channel
from fixtures.compiler import library
from fixtures.packages import CondaPackage, write

_SOURCE = "int part(void) { return 1; }"


def payload(root: Path, megabytes: int) -> Command:
    package = CondaPackage(root)
    with library(package / "lib/libpart.so", _SOURCE, rpath="$ORIGIN").open("ab") as file:
        file.writelines(os.urandom(1 << 18) + bytes(3 << 18) for _ in range(megabytes))
    return [package.conda()]


def files(root: Path, count: int) -> Command:
    package, template = CondaPackage(root), _template(root)
    for index in range(count):
        is_library = index % 25 == 0
        name = f"lib/{index // 100}/{index}.{'so' if is_library else 'h'}"
        write(package / name, template if is_library else "text")
    return [package.conda()]


def prefix(root: Path, count: int) -> Command:
    """A small JAX among other packages, of which every tenth uses the GPU and gets a report."""
    installed, plain = small_jax.conda_prefix(root / "prefix", root / "jax"), _template(root)
    for_gpu = library(root / "gpu.so", links=["libcudart.so.12"], rpath="$ORIGIN", gpu=["sm_80"])
    for index in range(count):
        part = CondaPackage(root / str(index), f"part{index}").add(f"part{index // 2} <2")
        if index % 10 == 0:
            part.add("cuda-cudart >=12,<13")
        write(part / f"lib/libpart{index}.so", plain if index % 10 else for_gpu.read_bytes())
        for number in range(10):
            write(part / f"include/part{index}/{number}.h")
        part.install(installed)
    return [installed]


def dependencies(root: Path, count: int) -> Command:
    """One package links the libraries of all the others."""
    names, template = [f"part{index}" for index in range(count)], _template(root)
    for name in names:
        part = CondaPackage(root / name, name)
        write(part / f"lib/lib{name}.so", template)
        write(part / f"include/{name}.h")
        part.install(root / "prefix")
    user = CondaPackage(root / "user", "user", depends=names)
    library(user / "lib/libuser.so", links=[f"lib{name}.so" for name in names], rpath="$ORIGIN")
    return [user.install(root / "prefix"), "--package", "user"]


def folder(root: Path, count: int) -> Command:
    """Each archive depends on another of them, and on a package of the channel beside them."""
    base = CondaPackage(root / "base", "base")
    link = library(base / "lib/libbase.so", _SOURCE)
    channel = write_channel(root / "channel", [base])
    template = library(root / "libpart.so", links=[link], rpath="$ORIGIN").read_bytes()
    for index in range(count):
        part = CondaPackage(root / str(index), f"part{index}")
        write(part.add(f"part{index // 10} <2", "base <2") / f"lib/libpart{index}.so", template)
        part.conda(root / "folder")
    return [root / "folder", "--channel", channel]


def _template(root: Path) -> bytes:
    return library(root.with_suffix(".so"), _SOURCE, rpath="$ORIGIN").read_bytes()
