"""Noise: check every package of some real environments, as an archive and installed.

python -m benchmarks.survey [--wider] [--only NAME]...
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from fixtures import published
from recipe_lint.ecosystems.conda.channels.published import read_published
from recipe_lint.model.options import Options
from recipe_lint.model.report import Finding, SubjectReport
from recipe_lint.pipeline.flow import Pipeline
from recipe_lint.pipeline.targets import find_targets

ENVIRONMENTS = ("conda-0.9.2", *published.OTHER_ENVIRONMENTS)
LOADER = "/lib64/ld-linux-x86-64.so.2"


def reports(
    environments: Iterable[str], only: list[str]
) -> Iterator[tuple[str, str, Path, SubjectReport]]:
    """(package, form, prefix, report), once for each build."""
    seen = set()
    pipeline = Pipeline(Options())
    for prefix in map(published.environment, environments):
        installed = find_targets([str(prefix)])[0].read(pipeline.request)
        for path in sorted(prefix.glob("conda-meta/*.json")):
            record = json.loads(path.read_text())
            if path.stem in seen or (only and record["name"] not in only):
                continue
            seen.add(path.stem)
            pipeline.options = replace(pipeline.options, packages=(record["name"],))
            with tempfile.TemporaryDirectory() as scratch:
                archive = read_published(record, pipeline.request, Path(scratch))
            for form, source in (("archive", archive), ("installed", installed)):
                for context in pipeline.contexts(source):
                    yield path.stem, form, prefix, pipeline.judge(context)


def real_loader_says(prefix: Path, finding: Finding) -> list[str]:
    """What glibc makes of the libraries and symbols that a finding is about."""
    if not finding.file or not (prefix / finding.file).is_file():
        return []
    trace = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_BIND_NOW": "1", "LD_WARN": "1"}
    result = subprocess.run(
        [LOADER, prefix / finding.file], env=trace, capture_output=True, text=True
    )
    lines = [line.strip() for line in (result.stdout + result.stderr).splitlines()]
    about = [line for line in lines if any(key in line for key in finding.about)]
    return [line.replace(f"{prefix}/", "").partition(" (0x")[0] for line in about][:3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", default=[], help="a package's name")
    parser.add_argument("--wider", action="store_true", help="other fields instead of CUDA")
    arguments = parser.parse_args()
    environments = published.WIDER_ENVIRONMENTS if arguments.wider else ENVIRONMENTS
    affected: dict[tuple[str, str], set[str]] = {}
    checks: Counter[str] = Counter()
    for package, form, prefix, report in reports(environments, arguments.only):
        checks[form] += 1
        for finding in report.findings:
            affected.setdefault((finding.severity, finding.rule), set()).add(package)
            print(
                f"{finding.severity}[{finding.rule}] {package}, {form}: {finding.message}",
                flush=True,
            )
            if finding.severity == "error":
                for line in real_loader_says(prefix, finding):
                    print(f"    the real loader: {line}")
    print(f"\n{checks['archive']} archives, {checks['installed']} installed packages")
    for (severity, rule), names in sorted(affected.items()):
        print(f"{severity}[{rule}]: {len(names)} packages")


if __name__ == "__main__":
    main()
