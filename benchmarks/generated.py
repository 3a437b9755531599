"""Generated wheels against the real interpreter and loader.

python -m benchmarks.generated [COUNT]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, given, settings

from fixtures import generated
from fixtures.cli import lint


def main(count: int) -> int:
    counts: Counter[tuple[str, str]] = Counter()

    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(generated.LAYOUTS)
    def try_one(layout: generated.Layout) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            _, prefix = generated.install(layout, Path(scratch))
            works, run = generated.imports(prefix), lint(prefix, "--package", "demo")
        if wrong := generated.disagreement(works, run):
            print(wrong, layout, flush=True)
        verdict = "an error" if run.errors else "a warning" if run.warnings else "no finding"
        counts["works" if works else "fails", "WRONG" if wrong else verdict] += 1

    try_one()
    print(*(f"{key}: {number}" for key, number in sorted(counts.items())), sep="\n")
    return any(verdict == "WRONG" for _, verdict in counts)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
