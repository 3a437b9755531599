"""Whether --deep gives the findings of the installed package.

python -m benchmarks.deep [corpus] [broken] [survey] [wheels] [--count N] [--spec SPEC]...
"""

import argparse
import hashlib
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fixtures import published
from fixtures.compiler import library
from fixtures.twins import check_both
from recipe_lint.ecosystems.conda.channels.settings import load_settings
from recipe_lint.support.download import download
from recipe_lint.support.errors import CannotRunHereError, CheckError, UnsolvableError

WHEELS = (
    "jax-cuda12-plugin==0.10.2",
    "cupy-cuda13x==14.2.0",
    "onnxruntime-gpu==1.32.0",
    "scipy",
    "xgboost",
)
Archives = Iterator[tuple[str, Path]]


def corpus(scratch: Path, count: int) -> Archives:
    return ((name, published.archive(name)) for name in published.CORPUS)


def broken(scratch: Path, count: int) -> Archives:
    """Copies of the benchmark package, each with one fault."""
    site = "lib/python3.11/site-packages"

    def link_to_absent_symbol(package):
        source = "int absent(void); void *PyInit__prng(void) { absent(); return 0; }"
        library(package / f"{site}/jax_cuda12_plugin/_prng.so", source, links=["libz.so.1"])

    faults = {
        f"without {name}": lambda package, name=name: package.drop(name)
        for name in ("libcusolver-dev", "libcufft-dev", "cuda-nvcc-tools", "nccl", "libgrpc")
    }
    faults["old cuDNN"] = lambda package: package.drop("libcudnn", "cudnn").add("cudnn 8.*")
    faults["old abseil"] = lambda package: package.drop(
        "libabseil", "libgrpc", "libre2-11", "re2"
    ).add("libabseil <20250000")
    faults["no plugin"] = lambda package: next(package.root.rglob("xla_cuda_plugin.so")).unlink()
    faults["unbound symbol"] = link_to_absent_symbol
    for number, (name, damage) in enumerate(faults.items()):
        package = published.editable(published.archive(published.BENCHMARK), scratch / str(number))
        damage(package)
        yield f"0.9.2, {name}", package.conda()


def survey(scratch: Path, count: int) -> Archives:
    """Those with libraries, in an order that nobody chose."""
    files = (
        p
        for name in ("conda-0.9.2", *published.OTHER_ENVIRONMENTS)
        for p in published.environment(name).glob("conda-meta/*.json")
    )
    records = {path.stem: json.loads(path.read_text()) for path in files}
    names = [n for n, record in records.items() if any(".so" in file for file in record["files"])]
    for name in sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())[:count]:
        yield name, download(records[name], load_settings(), scratch)


def wheels(scratch: Path, count: int) -> Archives:
    return ((requirement, published.wheel(requirement)) for requirement in WHEELS)


def compare(title: str, archives: Archives) -> None:
    counts: Counter[str] = Counter()
    for name, archive in archives:
        try:
            twins = check_both(archive)
        except (CheckError, UnsolvableError, CannotRunHereError) as error:
            counts["cannot be installed"] += 1
            print(f"{name}: cannot be installed: {str(error)[:200]!r}", flush=True)
            continue
        counts["differ" if twins.differences else "the same"] += 1
        rules = ", ".join(each["rule"] for each in twins.deep.findings) or "no finding"
        print(
            f"{name}: exit {twins.deep.code}, {rules}", *twins.differences, sep="\n    ", flush=True
        )
    print(f"{title}: {dict(counts)}\n")


def main() -> None:
    parts = {part.__name__: part for part in (corpus, broken, survey, wheels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--count", type=int, default=100, help="of the survey's packages")
    parser.add_argument("--spec", action="append", default=[], help="a conda-forge package")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in arguments.parts or (() if arguments.spec else parts):
            compare(name, parts[name](scratch, arguments.count))
        if records := list(map(published.newest, arguments.spec)):
            compare("specs", ((r["fn"], download(r, load_settings(), scratch)) for r in records))


if __name__ == "__main__":
    main()
