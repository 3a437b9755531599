"""`python -m benchmarks.phases`: where the checks of jaxlib 0.9.2 spend their time."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.run import payload_of
from benchmarks.timing import Command, compare, run_once
from fixtures import published
from fixtures.cli import COMMAND

_ROUNDS = 15
# The command, which says when its decompression starts and ends, and what CPU time that took.
_TIMED = """
import sys, time
from recipe_lint.commands.main import run
from recipe_lint.ecosystems.conda import payload as conda_payload

def timed(*arguments, decompress=conda_payload.decompress):
    start = time.monotonic()
    yield from decompress(*arguments)
    print(start, time.monotonic(), time.thread_time(), file=sys.stderr, flush=True)

conda_payload.decompress = timed
run()
"""
# The same for a prefix: when it turns to the target, and how long it reads records and ELF files.
_TIMED_READING = """
import atexit, gc, sys, time
from recipe_lint.commands.main import run
gc.disable()
from recipe_lint.binaries import disk_tree
from recipe_lint.ecosystems.conda import prefix
from recipe_lint.pipeline.flow import Pipeline

starts, seconds = {}, {}

def timed(owner, name):
    def call(*arguments, function=getattr(owner, name)):
        starts.setdefault(name, start := time.monotonic())
        result = function(*arguments)
        seconds[name] = seconds.get(name, 0) + time.monotonic() - start
        return result
    setattr(owner, name, call)

timed(Pipeline, "run"), timed(prefix, "_record"), timed(disk_tree, "read_binary")
marks = lambda: (starts["run"], seconds["_record"], seconds["read_binary"])
atexit.register(lambda: print(*marks(), file=sys.stderr))
run()
"""
_LISTING = """
import atexit, sys
names = lambda: (name for name, module in sys.modules.items() if hasattr(module, "__file__"))
atexit.register(lambda: print(*names(), file=sys.stderr))
from recipe_lint.commands.start import run
run()
"""
# As the command does, it spares itself the collecting of garbage.
_IMPORTING = "import gc, sys; gc.disable(); list(map(__import__, sys.argv[1:])); gc.freeze()"


def modules_of(*arguments: str | Path) -> list[str]:
    """Those that the command imports."""
    listed = subprocess.run([sys.executable, "-c", _LISTING, *arguments], capture_output=True)
    return listed.stderr.decode().split()


def importing(modules: list[str]) -> Command:
    return [sys.executable, "-c", _IMPORTING, *modules]


def one_round(package: Path, payload: str) -> dict[str, float]:
    yardstick = run_once(["zstd", "-q", "-t", payload]).seconds
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    command = [sys.executable, "-c", _TIMED, package]
    marks = subprocess.run(command, capture_output=True, check=True).stderr
    end, after = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    began, ended, decompressing = map(float, marks.split())
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return {
        "zstd -t": yardstick,
        "before decompression": began - start,
        "decompression": ended - began,
        "after decompression": end - ended,
        "in all": end - start,
        "CPU, decompressing": decompressing,
        "CPU, all else": cpu - decompressing,
    }


def one_round_of_prefix(prefix: Path) -> dict[str, float]:
    start, command = time.monotonic(), [sys.executable, "-c", _TIMED_READING, prefix]
    marks = subprocess.run(command, capture_output=True, check=True).stderr
    whole = time.monotonic() - start
    began, records, binaries = map(float, marks.split())
    parts = {"starting": began - start, "reading records": records, "reading ELF files": binaries}
    return {"the prefix": whole, **parts, "all else": whole - sum(parts.values())}


def show_medians(rounds: list[dict[str, float]]) -> None:
    """Each also as a multiple of the first."""
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    for name, seconds in medians.items():
        print(f"{name:<24}{seconds:6.2f} s{seconds / next(iter(medians.values())):7.2f} x")
    print()


def main() -> None:
    package = published.archive(published.BENCHMARK)
    with tempfile.TemporaryDirectory() as scratch:
        payload = payload_of(package, Path(scratch))
        rounds = [one_round(package, payload) for _ in range(_ROUNDS)]
        modules = modules_of(package, "--quick")
        libraries = [name for name in modules if not name.startswith("recipe_lint")]
        start_up = {
            "zstd -t": ["zstd", "-q", "-t", payload],
            "importing the libraries that --quick uses": importing(libraries),
            "importing those and recipe-lint's modules": importing(modules),
            "recipe-lint --quick": [*COMMAND, package, "--quick"],
        }
        compare(start_up, _ROUNDS)
    show_medians(rounds)
    prefix = published.environment("conda-0.9.2")
    show_medians([one_round_of_prefix(prefix) for _ in range(_ROUNDS)])


if __name__ == "__main__":
    main()
