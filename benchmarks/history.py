"""The faults of fixes.txt, at the commit before each fix and after it.

python -m benchmarks.history FOLDER_OF_CLONES

Each clone is named as its feedstock is, without "-feedstock". Those that are absent are left out.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from fixtures.cli import lint


def findings(clone: Path, commit: str) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        files = subprocess.check_output(["git", "-C", clone, "archive", commit])
        subprocess.run(["tar", "-xC", folder], input=files, check=True)
        reports = lint(folder).reports
    # A commit may come before the rerender that some of its variants need.
    if all(report["error"] for report in reports):
        raise ValueError(reports[0]["error"])
    return [finding for report in reports for finding in report["findings"]]


def outcome(clone: Path, commits: str, rules: str, words: str = "") -> str:
    fix, _, in_force = commits.partition("..")
    try:
        before, after = (
            {
                each["message"]
                for each in findings(clone, commit)
                if each["rule"] in rules.split(",") and words in each["message"]
            }
            for commit in (f"{fix}^", in_force or fix)
        )
    except ValueError as error:
        print(error)
        return "cannot be rendered"
    return "named" if before - after else "still there" if before else "missed"


def main(folder: Path) -> None:
    counts: Counter[str] = Counter()
    for line in Path(__file__).with_name("fixes.txt").read_text().splitlines():
        half, name, *fix = line.split(maxsplit=4)
        if half != "#" and (folder / name).is_dir():
            result = outcome(folder / name, *fix)
            counts[f"{half}, {result}"] += 1
            print(name, *fix, result, flush=True)
    print(dict(sorted(counts.items())))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
