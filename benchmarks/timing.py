"""Times commands in turn, each beside the same command of an earlier commit if one is given."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]
CLONE = Path(__file__).parent.parent

# A child's peak memory starts at its parent's, so commands are started from this small one.
_STOPWATCH = """
import contextlib, ctypes, os, resource, sys, time
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER, to count what outlives the command.
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
status, seconds = os.waitpid(child, 0)[1], time.perf_counter() - start
with contextlib.suppress(ChildProcessError):
    while os.wait():
        pass
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run_once(command: Command, cache: Path | None = None) -> Cost:
    """`{empty}` in the command is a new folder, which is also the cache unless one is given."""
    with tempfile.TemporaryDirectory() as empty:
        variables = os.environ | {"RECIPE_LINT_CACHE": str(cache or empty), "JAX_PLATFORMS": "cpu"}
        words = [str(word).replace("{empty}", empty) for word in command]
        stopwatch = [sys.executable, "-S", "-c", _STOPWATCH, *words]
        result = subprocess.run(stopwatch, env=variables, capture_output=True, text=True)
    if not result.stdout.startswith("0 "):
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    _, seconds, cpu_seconds, kilobytes = result.stdout.split()
    return Cost(float(seconds), float(cpu_seconds), int(kilobytes) * 1024 / 1e6)


def clone_at(revision: str, folder: Path) -> Path:
    """With its own virtual environment and its bytecode."""
    clone = folder / revision
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", CLONE, clone], check=True)
    for command in (
        ["git", "checkout", "--quiet", revision],
        [".ci/make-venv", "test"],
        [".venv/bin/python", "-m", "compileall", "-q", "checker"],
    ):
        subprocess.run(command, cwd=clone, check=True)
    return clone


def compare(
    commands: dict[str, Command],
    repeats: int,
    cache: Path | None = None,
    earlier: Path | None = None,
    warm_up: bool = True,
) -> None:
    """Prints medians over interleaved rounds. The first command is the yardstick.

    Each command that runs from this clone is also run from the `earlier` one. If the yardstick is
    among them, the earlier commands are held against the earlier yardstick.
    """
    rows = {name: (command, next(iter(commands))) for name, command in commands.items()}
    for name, (command, yardstick) in list(rows.items()) if earlier else ():
        moved = [str(word).replace(f"{CLONE}/", f"{earlier}/") for word in command]
        if moved != list(map(str, command)):
            label, same = (f"{each}, at {earlier.name}" for each in (name, yardstick))
            rows[label] = moved, same if same in (label, *rows) else yardstick
    rounds = [
        {name: run_once(command, cache) for name, (command, _) in rows.items()}
        for _ in range(repeats + warm_up)
    ][-repeats:]
    costs = {name: _typical([each[name] for each in rounds]) for name in rows}
    for name, (_, yardstick) in rows.items():
        (seconds, cpu, megabytes), base = costs[name], costs[yardstick]
        print(
            f"{name:<50}{seconds:7.2f} s{seconds / base.seconds:7.2f} x"
            f"{cpu:8.2f} CPU s{cpu / base.cpu_seconds:7.2f} x{megabytes:6.0f} MB"
        )
    print(flush=True)


def _typical(costs: Sequence[Cost]) -> Cost:
    seconds, cpu_seconds, megabytes = zip(*costs, strict=True)
    return Cost(statistics.median(seconds), statistics.median(cpu_seconds), max(megabytes))
