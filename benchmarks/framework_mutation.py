"""Blind spots beyond jax: break an environment in one way, and ask its framework about it.

python -m benchmarks.framework_mutation [FRAMEWORK]...
"""

import csv
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks import mutants
from benchmarks.mutation import complaint_of, verdict
from fixtures import published
from fixtures.cli import lint
from fixtures.packages import link

ORACLES = Path(__file__).with_name("framework_oracles.py")
VENDORS_FILES = [
    "nvidia/*/lib/lib*.so.*",
    "nvidia/*/bin/ptxas",
    "nvidia/*/nvvm/libdevice/*.bc",
    "nvidia/*/include/cuda_fp16.h",
]
# By oracle: its wheel, and its own files that are removed.
FRAMEWORKS = {
    "pytorch": ("torch", ["torch/_C.*.so", "torch/lib/*.so*"]),
    "cupy": ("cupy-cuda13x", ["cupy/cuda/cu*.so", "cupy_backends/cuda/*/*.so"]),
    "onnxruntime": ("onnxruntime-gpu", ["onnxruntime/capi/*.so*"]),
    "triton": ("triton", ["triton/_C/*.so", "triton/backends/nvidia/[bl]i[nb]/*[!i]"]),
    "tensorflow": ("tensorflow", ["tensorflow/lib*.so*", "tensorflow/python/lib*.so"]),
}


def removals(site: Path, own_files: list[str]) -> Iterator[tuple[str, list[Path]]]:
    """Each file alone, then each of NVIDIA's wheels as `pip uninstall` would remove it."""
    for path in sorted(path for each in (*own_files, *VENDORS_FILES) for path in site.glob(each)):
        yield str(path.relative_to(site)), [path]
    for info in sorted(site.glob("nvidia_*.dist-info")):
        files = (site / row[0] for row in csv.reader((info / "RECORD").read_text().splitlines()))
        yield info.stem, [info, *(path for path in files if info not in path.parents)]


def mutate(framework: str, scratch: Path) -> Iterator[str]:
    wheel, own_files = FRAMEWORKS[framework]
    prefix = published.linked_copy(published.framework(wheel), scratch / wheel)
    # Some of the libraries link the driver, and NVIDIA's stub of it lets them load.
    stub = next(published.environment("driver-stub").rglob("stubs/libcuda.so"))
    variables = {"LD_LIBRARY_PATH": str(link(scratch / "driver/libcuda.so.1", stub).parent)}
    variables["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    assert not (complaint := complaint_of(prefix, [ORACLES, framework], variables)), complaint
    healthy = lint(prefix)
    assert not healthy.errors and not healthy.warnings, healthy
    for name, paths in removals(published.site_of(prefix), own_files):
        with mutants.removed(paths):
            complaint = complaint_of(prefix, [ORACLES, framework], variables)
            outcome = verdict(lint(prefix), bool(complaint), healthy)
        print(
            f"{outcome}: {wheel} without {name}", f"({complaint})" if complaint else "", flush=True
        )
        yield outcome


def main(chosen: list[str]) -> int:
    counts = {}
    for framework in chosen or FRAMEWORKS:
        with tempfile.TemporaryDirectory() as scratch:
            counts[framework] = Counter(mutate(framework, Path(scratch)))
    for framework, each in counts.items():
        print(f"{framework}, {each.total()} mutants: {dict(sorted(each.items()))}")
    return any(each["MISSED"] for each in counts.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
