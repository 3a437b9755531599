"""Blind spots: break real packages and environments one thing at a time.

python -m benchmarks.mutation

The mutants come from file lists and `readelf`, never from the checker's own graph. The runtime
stage says which of them are really broken.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fixtures import published
from fixtures.cli import Run, lint

CUDA_NAME = re.compile(r"(lib)?(cu(?!rl|rses)|nv|nccl)")
TOOLS = ("bin/ptxas", "bin/nvlink", "nvvm/libdevice/libdevice.10.bc")
# The plugin links some seventy of abseil's libraries, which all fail alike.
ABSEIL_SAMPLES = 3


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


def file_mutants(prefix: Path) -> Iterator[tuple[str, Run, Run]]:
    for path in files_to_remove(prefix):
        with removed([path]):
            result = lint(prefix, "--runtime")
        yield f"{prefix.name} without {path.relative_to(prefix)}", result, result


def dependency_mutants(prefix: Path, scratch: Path) -> Iterator[tuple[str, Run, Run]]:
    """The archive is checked statically; the truth is a prefix without what it no longer brings."""
    loaded = (json.loads(p.read_text()) | {"path": p} for p in prefix.glob("conda-meta/*.json"))
    records = {record["name"]: record for record in loaded}
    archive = records["jaxlib"]["fn"]
    package = published.editable(published.archive(archive), scratch / archive)
    original = package.index["depends"]
    cuda = [spec.split()[0] for spec in original if CUDA_NAME.match(spec)]
    families = [[name, f"{name}-dev"] for name in cuda if f"{name}-dev" in cuda]
    for names in [*([name] for name in cuda), *families]:
        package.index["depends"] = original
        package.drop(*names)
        lost = closure(original, records) - closure(package.index["depends"], records)
        files = [prefix / file for name in lost for file in records[name]["files"]]
        with removed([*files, *(records[name]["path"] for name in lost)]):
            truth = lint(prefix, "--runtime")
        yield f"{archive} without {' and '.join(names)}", lint(package.extracted()), truth


def closure(specs: list[str], records: dict) -> set[str]:
    names, pending = set(), list(specs)
    while pending:
        name = pending.pop().split()[0]
        if name in records and name not in names:
            names.add(name)
            pending += records[name]["depends"]
    return names


def verdict(static: Run, truth: Run) -> str:
    is_broken = "failed" in truth.stages[1:]
    if static.stages[0] == "failed":
        return "caught" if is_broken else "reported, though load and compile pass"
    if not is_broken:
        return "warned of" if set(static.warnings) - {"known-bad-version"} else "harmless"
    rules = ("library-missing", "cuda-library-missing", "cuda-tool-missing")
    return "unchecked" if any(map(static.unchecked, rules)) else "MISSED"


def main() -> int:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        conda, pip = (
            published.linked_copy(published.environment(name), scratch / name)
            for name in ("conda-0.9.2", "pip-cuda12")
        )
        for mutants in (dependency_mutants(conda, scratch), file_mutants(conda), file_mutants(pip)):
            for name, static, truth in mutants:
                counts[outcome := verdict(static, truth)] += 1
                print(f"{outcome}: {name}", flush=True)
    print(f"\n{counts.total()} mutants: {dict(counts)}")
    return bool(counts["MISSED"])


if __name__ == "__main__":
    sys.exit(main())
