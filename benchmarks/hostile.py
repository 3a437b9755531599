"""`python -m benchmarks.hostile [WORD...]`: the time and memory that each hostile package costs.

Fails unless each is refused or reported within 30 CPU seconds and 1 GB. CPU time, summed over all
threads, stands for the clock, which on a shared machine measures the neighbours.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from fixtures.cli import COMMAND
from fixtures.hostile import CHEAP, COSTLY

MOST_SECONDS, MOST_MEGABYTES = 30, 1000
CASES = CHEAP | COSTLY


def _write(name: str, path: Path) -> None:
    path.write_bytes(CASES[name].make())


def _protect_the_machine() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS + 5, MOST_SECONDS + 5))
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))


def measure(name: str, folder: Path) -> bool:
    package, output = folder / "package", folder / "output"
    # Made in another process: a child's peak memory starts at its parent's.
    maker = multiprocessing.Process(target=_write, args=(name, package))
    maker.start()
    maker.join()
    with output.open("wb") as file:
        child = subprocess.Popen(
            [*COMMAND, package], stdout=file, stderr=file, preexec_fn=_protect_the_machine
        )
    _, ending, usage = os.wait4(child.pid, 0)
    child.returncode = status = os.waitstatus_to_exitcode(ending)
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    with output.open(errors="replace") as lines:
        answered = status == CASES[name].status and any(CASES[name].words in s for s in lines)
    within = seconds <= MOST_SECONDS and megabytes <= MOST_MEGABYTES
    verdict = "" if answered and within else " FAILED" if answered else " WRONG ANSWER"
    size = package.stat().st_size / 1e6
    print(
        f"| {name} | {size:.2f} | {status}{verdict} | {seconds:.1f} | {megabytes:.0f} |", flush=True
    )
    return answered and within


def main(words: list[str]) -> int:
    print("| Case | Input, MB | Exit | CPU seconds | Memory, MB |\n|---|---|---|---|---|")
    failed = False
    for name in CASES:
        if not words or any(word in name for word in words):
            with tempfile.TemporaryDirectory() as folder:
                failed |= not measure(name, Path(folder))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
