"""Which of the wheels in a run could be installed together, going by their file names."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from recipe_lint.ecosystems.pip.metadata import platform_of

_FILE_NAME = re.compile(r"([^-]+)-([^-]+)(?:-\d[^-]*)?-[^-]+-([^-]+)-([^-]+)\.whl")
# As in jax_cuda12_pjrt, nvidia_cublas_cu12, cupy_cuda12x and 2.9.0+cu128.
_GPU_MAJOR = re.compile(r"[_+](?:cuda|cu)(1\d)")


class _Build(NamedTuple):
    label: str
    project: str
    version: str
    # Its platform, C library, Python and GPU major, as far as it is bound to one.
    traits: Mapping[str, object]

    def fits(self, other: "_Build") -> bool:
        shared = self.traits.keys() & other.traits.keys()
        agree = all(self.traits[name] == other.traits[name] for name in shared)
        return agree and self.project != other.project


def installable_sets(wheels: Mapping[str, Path]) -> Iterator[list[str]]:
    """Labels. Each wheel is in a set, and one that fits several sets may be in each."""
    builds = [_build(label, path.name.lower()) for label, path in wheels.items()]
    used: set[str] = set()
    for first in sorted(builds, key=lambda build: -len(build.traits)):
        if first.label in used:
            continue
        chosen = [first]
        for other in sorted(builds, key=lambda b: (b.version != first.version, b.label in used)):
            if all(other.fits(each) for each in chosen):
                chosen.append(other)
        used.update(each.label for each in chosen)
        yield [build.label for build in builds if build in chosen]


def _build(label: str, name: str) -> _Build:
    match = _FILE_NAME.fullmatch(name)
    if not match:
        return _Build(label, name.partition("-")[0], "", {})
    project, version, abi, tags = match.groups()
    platform, major = platform_of([tags])[0], _GPU_MAJOR.search(project + version)
    traits = {
        "platform": platform if platform.system else None,
        "libc": "musl" if "musllinux" in tags else "glibc" if "manylinux" in tags else None,
        "python": abi if abi.startswith(("cp", "pypy")) else None,
        "gpu": major and major[1],
    }
    return _Build(label, project, version, {key: value for key, value in traits.items() if value})
