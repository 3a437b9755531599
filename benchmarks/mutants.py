"""Real environments and packages, broken in one way at a time.

The mutants come from file lists and `readelf`, never from the checker's own graph.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from fixtures import published
from fixtures.packages import files_in

CUDA_NAME = re.compile(r"(lib)?(cu(?!rl|rses)|nv|nccl)")
TOOLS = ("bin/ptxas", "bin/nvlink", "nvvm/libdevice/libdevice.10.bc")
# The plugin links some seventy of abseil's libraries, which all fail alike.
ABSEIL_SAMPLES = 3
# Older releases, on both sides of each floor that is known.
OLDER_WHEELS = {
    "nvidia-cuda-runtime-cu12": ["12.0.146", "12.1.105"],
    "nvidia-cublas-cu12": ["12.0.2.224", "12.1.3.1"],
    "nvidia-cusparse-cu12": ["12.0.2.55", "12.1.0.106"],
    "nvidia-cudnn-cu12": ["8.9.7.29", "9.1.0.70", "9.8.0.87", "9.10.0.56"],
    "nvidia-cufft-cu12": ["11.0.0.21"],
    "nvidia-cusolver-cu12": ["11.4.2.57"],
    "nvidia-cuda-cupti-cu12": ["12.0.146", "12.1.105"],
    "nvidia-cuda-nvcc-cu12": ["12.0.140", "12.1.105", "12.6.85"],
    "nvidia-cuda-nvrtc-cu12": ["12.0.140"],
    "nvidia-nvjitlink-cu12": ["12.1.105", "12.8.93"],
    "nvidia-nccl-cu12": ["2.16.5"],
    "jaxlib": ["0.10.1"],
    "jax-cuda12-plugin": ["0.10.1"],
    "jax-cuda12-pjrt": ["0.10.1"],
    "numpy": ["1.26.4", "2.0.2"],
    "scipy": ["1.11.4"],
    "ml-dtypes": ["0.4.1"],
}
# The packages of a group come from one build, and are swapped together.
OLDER_CONDA_PACKAGES = {
    ("cuda-cudart", "cuda-cudart_linux-64"): ["12.0.107", "12.1.105"],
    ("libcublas", "libcublas-dev"): ["12.0.1.189", "12.1.3.1"],
    ("libcusparse", "libcusparse-dev"): ["12.1.0.106"],
    ("libcudnn", "libcudnn-dev"): ["9.10.1.4"],
    ("libcufft", "libcufft-dev"): ["11.0.2.54"],
    ("cuda-nvcc-tools",): ["12.1.105"],
    ("libnvjitlink",): ["12.1.105"],
    ("libstdcxx",): ["12.4.0"],
    ("libabseil",): ["20260107.0", "20250814.1"],
}


class Mutant(NamedTuple):
    name: str
    # What is checked, and the environment that a user of it would have.
    target: Path
    prefix: Path


@contextmanager
def removed(paths: Iterable[Path]) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as aside:
        moves = [(path, Path(aside, str(index))) for index, path in enumerate(paths)]
        for path, place in moves:
            path.rename(place)
        yield
        for path, place in moves:
            place.rename(path)


def linked_names(binary: Path) -> list[str]:
    dynamic = subprocess.run(["readelf", "-d", binary], capture_output=True, text=True).stdout
    names = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    abseil = [name for name in names if name.startswith("libabsl")]
    return [name for name in names if name not in abseil[ABSEIL_SAMPLES:]]


def files_to_remove(prefix: Path) -> list[Path]:
    """Each GPU library and link, each library that the plugin links, each tool and extension."""
    site = published.site_of(prefix)
    plugin = next(site.glob("jax_plugins/*/xla_cuda_plugin.so"))
    names = (path for path in prefix.glob("lib/*.so*") if re.search(r"\.so(\.\d+)?$", path.name))
    candidates = [
        *(path for path in names if CUDA_NAME.match(path.name)),
        *site.glob("nvidia/*/lib/lib*.so.*"),
        *(prefix / "lib" / name for name in linked_names(plugin)),
        *(root / tool for root in (prefix, site / "nvidia/cuda_nvcc") for tool in TOOLS),
        *site.glob("jax_cuda*_plugin/*.so"),
        site / "jaxlib/libjax_common.so",
        site / "jaxlib/_jax.so",
        plugin,
    ]
    return sorted({path for path in candidates if path.exists()})


def without_a_file(prefix: Path) -> Iterator[Mutant]:
    for path in files_to_remove(prefix):
        with removed([path]):
            yield Mutant(f"{prefix.name} without {path.relative_to(prefix)}", prefix, prefix)


def records_of(prefix: Path) -> dict[str, dict]:
    loaded = (json.loads(p.read_text()) | {"path": p} for p in prefix.glob("conda-meta/*.json"))
    return {record["name"]: record for record in loaded}


def files_of(record: dict, prefix: Path) -> list[Path]:
    return [record["path"], *(prefix / file for file in record["files"])]


def without_a_dependency(prefix: Path) -> Iterator[Mutant]:
    """The archive is checked; its user has a prefix without what it no longer brings."""
    records = records_of(prefix)
    archive = records["jaxlib"]["fn"]
    package = published.editable(published.archive(archive), prefix.with_name(archive))
    original = package.index["depends"]
    cuda = [spec.split()[0] for spec in original if CUDA_NAME.match(spec)]
    families = [[name, f"{name}-dev"] for name in cuda if f"{name}-dev" in cuda]
    for names in [*([name] for name in cuda), *families]:
        package.index["depends"] = original
        package.drop(*names)
        lost = closure(original, records) - closure(package.index["depends"], records)
        with removed(path for name in lost for path in files_of(records[name], prefix)):
            yield Mutant(f"{archive} without {' and '.join(names)}", package.extracted(), prefix)


def closure(specs: list[str], records: dict) -> set[str]:
    names, pending = set(), list(specs)
    while pending:
        name = pending.pop().split()[0]
        if name in records and name not in names:
            names.add(name)
            pending += records[name]["depends"]
    return names


@contextmanager
def copied(prefix: Path) -> Iterator[Path]:
    copy = published.linked_copy(prefix, prefix.with_name("swapped"))
    yield copy
    shutil.rmtree(copy)


def with_an_older_wheel(prefix: Path) -> Iterator[Mutant]:
    install = [sys.executable, "-m", "uv", "-q", "--no-config", "pip", "install", "--no-deps"]
    for name, versions in OLDER_WHEELS.items():
        for version in versions:
            with copied(prefix) as copy:
                subprocess.run([*install, "--python", copy, f"{name}=={version}"], check=True)
                yield Mutant(f"{prefix.name} with {name} {version}", copy, copy)


def with_an_older_conda_package(prefix: Path) -> Iterator[Mutant]:
    for names, versions in OLDER_CONDA_PACKAGES.items():
        for version in versions:
            with copied(prefix) as copy:
                for name in names:
                    for path in files_of(records_of(copy)[name], copy):
                        path.unlink()
                    archive = published.archive(published.newest(f"{name} =={version}")["fn"])
                    older = published.editable(archive, copy.with_name("older"))
                    for file in files_in(older.root):
                        (copy / file).unlink(missing_ok=True)  # It is a link into the cache.
                    older.install(copy)
                    shutil.rmtree(older.root)
                yield Mutant(f"{prefix.name} with {names[0]} {version}", copy, copy)
