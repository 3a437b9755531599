"""`python -m fuzz [HARNESS...]`: coverage-guided fuzzing, for a fixed amount of CPU time each."""

import argparse
import importlib
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from fuzz import HARNESSES

_LIBFUZZER = ("-timeout=30", "-rss_limit_mb=1024", "-max_len=32768", "-len_control=0")


def fuzz(name: str, cpu_seconds: float, folder: Path) -> None:
    """Never returns. libFuzzer ends the process on a crash, a hang or too much memory."""
    import atheris

    with atheris.instrument_imports(include=["recipe_lint"], enable_loader_override=False):
        harness = importlib.import_module(f"fuzz.{name}")
        from recipe_lint.support.errors import CheckError

        for number, seed in enumerate(harness.seeds()):
            (folder / "corpus" / f"seed-{number}").write_bytes(seed)
            harness.parse(seed)  # Late imports have to be instrumented too.
    executions, start = 0, time.process_time()

    def one_input(data: bytes) -> None:
        nonlocal executions
        with suppress(CheckError):
            harness.parse(data)
        executions += 1
        spent = time.process_time() - start
        if executions % 10_000 == 0 or spent >= cpu_seconds:
            print(f"{name}: {executions} executions in {spent:.0f} CPU seconds", file=sys.stderr)
        # libFuzzer's own limit is on the clock, which says little on a busy machine.
        if spent >= cpu_seconds:
            os._exit(0)

    places = [f"-artifact_prefix={folder}/", str(folder / "corpus")]
    atheris.Setup([name, *_LIBFUZZER, *places], one_input)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="HARNESS", help=", ".join(HARNESSES))
    parser.add_argument("--cpu-seconds", type=float, default=600, help="for each (default: 600)")
    parser.add_argument("--folder", type=Path, default=Path(__file__).parent / "output")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(HARNESSES):
        parser.error(f"there is no harness {min(unknown)}")
    if options.child:
        fuzz(options.names[0], options.cpu_seconds, options.folder)
    status = 0
    for name in options.names or HARNESSES:
        folder = options.folder / name
        (folder / "corpus").mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "fuzz", name, "--child", f"--folder={folder}"]
        with (folder / "log").open("wb") as log:
            child = subprocess.run([*command, f"--cpu-seconds={options.cpu_seconds}"], stderr=log)
        if child.returncode:
            print(f"{name}: FAILED; the log and the input are in {folder}", flush=True)
            status = 1
        else:
            print((folder / "log").read_text(errors="replace").splitlines()[-1], flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
