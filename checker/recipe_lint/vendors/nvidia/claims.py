"""Whether a build was meant to use CUDA, and which major version."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recipe_lint.model.facts import Framework
from recipe_lint.model.package import Package
from recipe_lint.support.errors import CheckError
from recipe_lint.support.versions import release

_BUILD_LABEL = re.compile(r"(?<!no)(?<!no_)cuda_?(1\d|[7-9](?=\d(?!\d)))?")


class Claim(NamedTuple):
    """One piece of evidence that CUDA was meant."""

    evidence: str
    major: int | None = None


def parse_expectation(text: str) -> str:
    """`cpu`, `cuda` or `cuda12`, from spellings such as `CUDA 12.9` and `cuda129`."""
    match = re.fullmatch(
        r"cpu|cuda(?:[-_ ]?(1\d|[2-9]\d(?=\.|$)|9)(?:\.?\d+)?)?", text.strip().lower()
    )
    if not match:
        raise CheckError(f"cannot expect '{text}': use cpu, cuda, or a major such as cuda12")
    return "cpu" if match[0] == "cpu" else f"cuda{match[1] or ''}"


def cuda_claims(inferred: Sequence[Claim], expect: str | None) -> tuple[Claim, ...]:
    """The evidence, best first; none for a build that was not meant to use CUDA."""
    if expect is None:
        return tuple(inferred)
    if expect == "cpu":
        return ()
    return (Claim(f"--expect {expect}", int(expect[4:]) if expect[4:] else None), *inferred)


def labels(packages: Sequence[Package], framework: Framework | None) -> Iterator[Claim]:
    """What the packages say of themselves. `cuda-version` alone claims nothing."""
    for package in packages:
        if match := _BUILD_LABEL.search(package.build):
            yield Claim(f"the build string is {package.build}", int(match[1]) if match[1] else None)
        compiler = package.variant.get("cuda_compiler_version", "None")
        if release(compiler) and "cpu" not in package.build:
            yield Claim(f"cuda_compiler_version is {compiler}", release(compiler)[0])
        if package.requirements_on("__cuda"):
            yield Claim("it depends on __cuda")
        if framework and (major := framework.marked_major(package.key)):
            yield Claim(f"it includes {package}", major)
