"""Blind spots: check each mutant statically and on a simulated GPU, and ask jax if it is broken.

python -m benchmarks.mutation [file] [dependency] [older]
"""

import subprocess
import sys
import tempfile
from collections import Counter
from itertools import chain
from pathlib import Path

from benchmarks import mutants
from fixtures import published
from fixtures.cli import Run, lint

ORACLE = Path(__file__).with_name("oracle.py")
# XLA takes what it lacks from a toolkit on the machine, so the oracle gets a namespace without one.
WITHOUT_TOOLKIT = """
for folder in /usr/local/cuda /opt/cuda; do
  if [ -d $folder ]; then mount -t tmpfs none $folder || exit; fi
done
exec "$@"
"""


def complaint_of_jax(prefix: Path, *arguments: str) -> str | None:
    variables = {
        "JAX_TRACEBACK_FILTERING": "off",
        # Or the plugin is not even registered without a driver. The oracle makes that check itself.
        "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1",
        "XLA_FLAGS": "--xla_gpu_autotune_level=0",
    }
    return complaint_of(prefix, ["-B", ORACLE, *arguments], variables)


def complaint_of(prefix: Path, arguments: list[str | Path], own: dict[str, str]) -> str | None:
    variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "JAX_PLATFORMS": "cpu", **own}
    python = [prefix / "bin/python", *arguments]
    command = ["unshare", "-rm", "sh", "-c", WITHOUT_TOOLKIT, "-", *python]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
    last_line = result.stderr.strip().rpartition("\n")[2]
    return f"exit {result.returncode}, {last_line[:160]}" if result.returncode else None


def verdict(static: Run, is_broken: bool, healthy: Run | None = None) -> str:
    state = "broken" if is_broken else "works"
    if static.errors:
        return f"{state}, an error"
    if set(static.warnings) - {"known-bad-version"}:
        return f"{state}, a warning"
    if not is_broken:
        return "works, nothing"
    rules = ("library-missing", "cuda-library-missing", "cuda-tool-missing")
    doubts = {static.unchecked(rule) for rule in rules} - {""}
    doubts -= {healthy.unchecked(rule) for rule in rules if healthy}
    return "broken, unchecked" if doubts else "MISSED"


def status_of_init(prefix: Path) -> str:
    options = "--package", "jaxlib", "--runtime", "--select", "runtime-init-failed"
    return lint(prefix, *options, "--gpu-arch", "sm_80").init[0]


def main(kinds: list[str]) -> int:
    counts: Counter[str] = Counter()
    started: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        conda, pip = (
            published.linked_copy(published.environment(name), Path(scratch, name))
            for name in ("conda-0.9.2", "pip-cuda12")
        )
        for prefix in (conda, pip):
            assert not (complaint := complaint_of_jax(prefix)), f"{prefix.name}: {complaint}"
        by_kind = {
            "dependency": mutants.without_a_dependency(conda),
            "file": chain(mutants.without_a_file(conda), mutants.without_a_file(pip)),
            "older": chain(
                mutants.with_an_older_wheel(pip), mutants.with_an_older_conda_package(conda)
            ),
        }
        for mutant in chain.from_iterable(by_kind[kind] for kind in kinds or by_kind):
            complaint = complaint_of_jax(mutant.prefix)
            counts[outcome := verdict(lint(mutant.target), bool(complaint))] += 1
            print(f"{outcome}: {mutant.name}", f"({complaint})" if complaint else "", flush=True)
            if complaint and complaint_of_jax(mutant.prefix, "start"):
                started[status := status_of_init(mutant.prefix)] += 1
                print(f"  init {status}", flush=True)
    print(f"\n{counts.total()} mutants: {dict(sorted(counts.items()))}")
    print(f"the init step on those that cannot start: {dict(started)}")
    return bool(counts["MISSED"] or started["passed"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
