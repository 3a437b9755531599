"""Generated wheels and conda packages against the real interpreter and loader.

python -m benchmarks.generated [COUNT]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from types import ModuleType

from hypothesis import HealthCheck, given, settings

from fixtures import generated, generated_conda
from fixtures.cli import lint

# The share of each kind. A conda package has fewer than 2,000 layouts.
KINDS = {"wheel": (generated, 0.7), "conda": (generated_conda, 0.3)}


def try_many(kind: ModuleType, count: int) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()

    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(kind.LAYOUTS)
    def try_one(layout) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            alone, prefix = kind.install(layout, Path(scratch))
            works, run = kind.works(prefix), lint(prefix, "--package", "demo")
            wrong = generated.disagreement(works, run)
            wrong = wrong or (works and lint(alone).errors and "an error alone, though it works")
        if wrong:
            print(wrong, layout, flush=True)
        verdict = "an error" if run.errors else "a warning" if run.warnings else "no finding"
        counts["works" if works else "fails", "WRONG" if wrong else verdict] += 1

    try_one()
    return counts


def main(count: int) -> int:
    counts = {name: try_many(kind, round(count * share)) for name, (kind, share) in KINDS.items()}
    for name, each in counts.items():
        print(*(f"{name} {key}: {number}" for key, number in sorted(each.items())), sep="\n")
    return any(verdict == "WRONG" for each in counts.values() for _, verdict in each)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
