"""Seeded properties: losing or damaging a needed file is an error, and more of it hides none.

What is needed follows from how `fixtures/small_jax.py` builds its packages.
"""

import random
import shutil
import subprocess

import pytest

from fixtures import nix_jax, small_jax
from fixtures.cli import lint
from fixtures.marks import seeds
from fixtures.packages import CondaPackage, link, write

NEEDED = (
    "_jax.so",
    "libjax_common.so",
    "xla_cuda_plugin.so",
    "cuda_plugin_extension.so",
    "_versions.so",
    "_solver.so",
    "libcudart.so.12",
    "libcufft.so.11",
    "libcusolver.so.11",
    "libcudnn.so.9",
    "libcudnn_ops.so.9",
    "ptxas",
    "libdevice.10.bc",
)


def replace_with(content):
    return lambda path: write(path, content(path.read_bytes()), executable=True)


LOSSES = {
    "removed": lambda path: path.unlink(),
    "dangling": lambda path: link(path, "gone"),
    "emptied": replace_with(lambda old: b""),
    "its folder removed": lambda path: shutil.rmtree(path.parent),
}
DAMAGES = {
    "truncated": replace_with(lambda old: old[: len(old) // 8]),
    "overwritten": replace_with(lambda old: b"version https://git-lfs\n" * 9),
}


@pytest.fixture(scope="module")
def nix(tmp_path_factory):
    packages = nix_jax.small(tmp_path_factory.mktemp("nix"))
    yield packages.store, packages.build("withPackages [ jax ]")
    packages.store.make_removable()


def conda_kind(pack):
    def make(request, folder):
        original = request.getfixturevalue("originals") / "jaxlib"
        package = CondaPackage.open(shutil.copytree(original, folder / "jaxlib"))
        return package.root, lambda: [pack(package)]

    return make


def installed_kind(name):
    def make(request, folder):
        original = request.getfixturevalue("originals") / name
        copy = shutil.copytree(original, folder / name, symlinks=True)
        return copy, lambda: [copy]

    return make


def wheels_kind(request, folder):
    wheels = [*small_jax.jax_wheels(folder / "parts"), *small_jax.nvidia_wheels(folder / "parts")]

    def pack():
        for path in [path for path in folder.rglob("*") if path.is_symlink()]:
            path.unlink()  # A wheel has no links.
        return [wheel.pack(folder / "dist") for wheel in wheels]

    return folder / "parts", pack


def nix_kind(request, folder):
    store, output = request.getfixturevalue("nix")
    (copy := folder / "root" / store.folder.relative_to("/")).mkdir(parents=True)
    subprocess.run(["cp", "-a", *store.closure(output), copy], check=True)
    subprocess.run(["chmod", "-R", "u+w", copy], check=True)
    return copy, lambda: [output, "--root", folder / "root"]


KINDS = {
    "conda": conda_kind(CondaPackage.conda),
    "tar.bz2": conda_kind(CondaPackage.tar_bz2),
    "extracted": conda_kind(lambda package: package.root),
    "wheels": wheels_kind,
    "prefix": installed_kind("prefix"),
    "venv": installed_kind("venv"),
    "nix": nix_kind,
}


def needed_files(root):
    paths = (path for path in root.rglob("*") if path.name in NEEDED)
    return sorted(path for path in paths if path.is_file() and not path.is_symlink())


def break_one(root, chance):
    path = chance.choice(needed_files(root))
    faults = LOSSES | DAMAGES if ".so" in path.name else LOSSES
    how = chance.choice(sorted(faults))
    faults[how](path)
    return f"{path.relative_to(root)}: {how}"


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("kind", KINDS)
def test_each_further_fault_leaves_an_error(kind, seed, request, tmp_path):
    root, arguments = KINDS[kind](request, tmp_path)
    assert lint(*arguments()).code == 0
    chance, history = random.Random(f"{kind} {seed}"), []
    while needed_files(root) and len(history) < 6:
        history.append(break_one(root, chance))
        result = lint(*arguments())
        assert result.code == 1 and result.errors, (history, result)
