"""Install each package of packages.txt alone, ask the oracle, and check it installed and alone.

python -m benchmarks.survey {tuning,unseen} RESULTS.jsonl [NAME]...

A run goes on where RESULTS ends. It needs 25 GB, and `unshare` to keep imports off the network.
"""

import argparse
import hashlib
import json
import multiprocessing
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.survey import installing, oracle
from fixtures import published
from fixtures.cli import lint
from fixtures.packages import link

_BATCH, _JOBS, _LEAST_FREE_BYTES = 12, 3, 14 << 30


def half_of(name: str) -> str:
    return "unseen" if hashlib.sha256(name.encode()).digest()[0] % 2 else "tuning"


def listed() -> list[dict]:
    lines = Path(__file__).with_name("packages.txt").read_text().splitlines()
    rows = (line.split(maxsplit=3) for line in lines if not line.startswith("#"))
    return [dict(zip(("ecosystem", "kind", "name", "spec"), row, strict=True)) for row in rows]


def findings(*arguments) -> list[dict]:
    run = lint(*arguments)
    if run.code == 2 and not run.findings:
        return [{"severity": "refusal", "rule": "", "message": run.err.strip()}]
    return run.findings


def examine(row: dict, work: Path) -> dict:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        prefix, name = Path(folder, "env"), row["name"]
        install = getattr(installing, f"install_{row['ecosystem']}")
        try:
            alone = install(name, row["spec"], prefix, work / "caches")
        except Exception as error:
            return row | {"state": "cannot be installed", "why": [str(error)[:200]]}
        if not (binaries := list(filter(oracle.is_binary, oracle.files_of(prefix, name)))):
            state, why = "has no binary", []
        else:
            why = list(oracle.complaints(prefix, binaries, work / "driver"))
            state = "fails" if why else "works"
        found = {"installed": findings(prefix, "--package", name), "alone": findings(alone)}
        return row | {"state": state, "why": why[:5], "findings": found}


def run(rows: list[dict], results: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(_JOBS, multiprocessing.get_context("spawn")) as pool,
    ):
        work = Path(scratch)
        stub = next(published.environment("driver-stub").rglob("stubs/libcuda.so"))
        link(work / "driver/libcuda.so.1", stub)
        for start in range(0, len(rows), _BATCH):
            if shutil.disk_usage(work).free < _LEAST_FREE_BYTES:
                shutil.rmtree(work / "caches", ignore_errors=True)
            for result in pool.map(partial(examine, work=work), rows[start : start + _BATCH]):
                with results.open("a") as file:
                    print(json.dumps(result), file=file)


def summarise(results: list[dict]) -> None:
    counts: Counter[tuple[str, ...]] = Counter()
    for each in results:
        found = [finding for form in each.get("findings", {}).values() for finding in form]
        levels = {finding["severity"] for finding in found}
        worst = next((x for x in ("refusal", "error", "warning") if x in levels), "neither")
        counts[each["state"], each["ecosystem"], worst] += 1
        for rule, message in {
            x["rule"]: x["message"] for x in found if x["severity"] == worst
        }.items():
            print(
                f"{each['name']} ({each['ecosystem']}, {each['state']}) {worst}[{rule}] {message}"
            )
    print(*(f"{', '.join(key)}: {number}" for key, number in sorted(counts.items())), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=["tuning", "unseen"])
    parser.add_argument("results", type=Path)
    parser.add_argument("names", nargs="*")
    given = parser.parse_args()

    def read() -> list[dict]:
        return list(map(json.loads, given.results.read_text().splitlines()))

    given.results.touch()
    done = {(each["ecosystem"], each["name"]) for each in read()}
    rows = (row for row in listed() if half_of(row["name"]) == given.half)
    rows = (row for row in rows if not given.names or row["name"] in given.names)
    run([row for row in rows if (row["ecosystem"], row["name"]) not in done], given.results)
    summarise(read())
