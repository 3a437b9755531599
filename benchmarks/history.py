"""The faults that jaxlib's feedstock has fixed, at the commit before each fix and after it.

python -m benchmarks.history CLONE_OF_CONDA_FORGE_JAXLIB_FEEDSTOCK
"""

import subprocess
import sys
import tempfile

from fixtures.cli import lint

# The fix; the commit at which it is in force; the rule, and words of its message.
FAULTS = [
    ("8ec36a5", "8ec36a5", "cuda-marker-missing", "__cuda"),
    ("e02679f", "e02679f", "cuda-tool-missing", "ptxas"),
    ("a578f45", "a578f45", "cuda-library-missing", "CUPTI"),
    ("b4057f6", "b4057f6", "metadata-mismatch", ".dev"),
    ("e415cb7", "e415cb7", "pjrt-plugin-missing", "plugin"),
    ("8c12eaf", "8c12eaf", "cuda-library-missing", "libcufft.so"),
    ("304ea27", "304ea27", "gpu-arch-missing", "sm_100"),
    # The pin reached .ci_support/ only with the next rerender.
    ("8ca2a83", "cf8d426", "known-bad-version", "cudnn"),
]


def findings(clone: str, commit: str) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        files = subprocess.check_output(["git", "-C", clone, "archive", commit])
        subprocess.run(["tar", "-xC", folder], input=files, check=True)
        run = lint(folder)
    # A commit may come before the rerender that some of its variants need.
    assert any(not report["error"] for report in run.reports), run.err
    return [finding for report in run.reports for finding in report["findings"]]


def main(clone: str) -> None:
    caught = 0
    for fix, in_force, rule, words in FAULTS:
        before, after = (
            {
                f["severity"]
                for f in findings(clone, at)
                if f["rule"] == rule and words in f["message"]
            }
            for at in (f"{fix}^", in_force)
        )
        caught += bool(before and not after)
        print(f"{fix} {rule}: {min(before, default='silent')}, then {min(after, default='silent')}")
    at_head = {(each["severity"], each["rule"]) for each in findings(clone, "HEAD")}
    print(f"{caught} of {len(FAULTS)}; at the head: {sorted(at_head)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
