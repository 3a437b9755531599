"""Noise on popular wheels: check each alone and installed, and see whether it really imports.

python -m benchmarks.wheels [GROUP_OR_WHEEL]...
"""

import re
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from fixtures import locks, published
from fixtures.cli import lint
from recipe_lint.model.requirement import canonical


class Wheel(NamedTuple):
    group: str
    requirements: list[str]
    module: str


WHEELS = {
    re.split(r"[\[= ]", requirements)[0]: Wheel(group, requirements.split(), module)
    for group, wheels in tomllib.loads(Path(__file__).with_name("wheels.toml").read_text()).items()
    for requirements, module in wheels.items()
}


def installed(name: str) -> Path:
    requirements = WHEELS[name].requirements
    return published.cached(f"survey-{name}", lambda p: published.install_pip(p, requirements))


def pin_of(name: str) -> str:
    pins = locks.installed(installed(name))
    return next(pin for pin in pins if canonical(pin.split("==")[0]) == name)


def survey(name: str) -> set[str]:
    """Print what was found, and return its severities."""
    prefix, pin = installed(name), pin_of(name)
    variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "JAX_PLATFORMS": "cpu"}
    command = [prefix / "bin/python", "-B", "-c", f"import {WHEELS[name].module}"]
    with tempfile.TemporaryDirectory() as home:
        variables["HOME"] = home
        result = subprocess.run(command, env=variables, capture_output=True, text=True)
    complaint = result.stderr.strip().rpartition("\n")[2]
    print(pin, f"DOES NOT IMPORT: {complaint}" if result.returncode else "imports", flush=True)
    outcomes = set()
    forms = {"alone": [published.wheel(pin)], "installed": [prefix, "--package", name]}
    for form, words in forms.items():
        run = lint(*words)
        if run.code == 2:
            print(f"  {form}, refused: {run.err.strip()}")
            outcomes.add("refused")
            continue
        for finding in run.findings:
            print(f"  {form}, {finding['severity']}[{finding['rule']}] {finding['message']}")
            outcomes.add(finding["severity"])
    return {"does not import"} if result.returncode else {"imports", *outcomes}


def main(chosen: list[str]) -> None:
    counts: dict[str, Counter[str]] = {}
    for name, wheel in WHEELS.items():
        if not chosen or {wheel.group, name} & set(chosen):
            counts.setdefault(wheel.group, Counter()).update(survey(name))
    print("", *(f"{group}: {dict(each)}" for group, each in counts.items()), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
