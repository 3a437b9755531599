"""Putting wheels into a temporary environment, so that they can run."""

import os
import re
import shutil
import sys
from pathlib import Path

from recipe_lint.ecosystems.pip.metadata import wheel_tags
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source
from recipe_lint.support.errors import CannotRunHereError, CheckError
from recipe_lint.support.groups import grouped
from recipe_lint.support.processes import run_child, tail
from recipe_lint.support.progress import progress
from recipe_lint.support.versions import release


def install_wheels(source: Source, gpu_packages: tuple[str, ...], scratch: Path) -> Path:
    """Install with the extras that bring the GPU's libraries, so the machine's are not needed."""
    prefix = scratch / "prefix"
    _run([_python_for(source), "-m", "venv", str(prefix)], scratch, "creating an environment")
    requirements = []
    for package, archive in zip(source.packages, source.archives, strict=True):
        extras = _gpu_extras(package, gpu_packages)
        # pip goes by the name, which the file may have lost.
        link = scratch / _wheel_name(source, package.name, package.version)
        link.symlink_to(archive.absolute())
        requirements.append(f"{link}[{','.join(sorted(extras))}]" if extras else str(link))
    arguments = ["install", "--no-compile", "--only-binary=:all:", *requirements]
    command = [f"{prefix}/bin/python", "-m", "pip", *arguments]
    _run(command, scratch, "installing the wheels and their dependencies")
    return prefix


def _gpu_extras(package: Package, gpu_packages: tuple[str, ...]) -> set[str]:
    """Those that are mostly the GPU's libraries. Of such as `cu12` and `cu13`, the newest."""
    by_extra = grouped(
        (need for need in package.depends if need.extra), lambda need: str(need.extra)
    )
    chosen = {
        extra: release(re.sub(r"\D", "", extra))
        for extra, needs in by_extra.items()
        if 2 * sum(need.name.startswith(gpu_packages) for need in needs) >= len(needs)
    }
    return {extra for extra, number in chosen.items() if number in ((), max(chosen.values()))}


def _wheel_name(source: Source, name: str, version: str) -> str:
    stem = re.sub(r"[-_.]+", "_", name)
    start, everyone = f"{stem.lower()}-", source.in_site("*.dist-info")
    folders = [each for each in everyone if each.lower().rpartition("/")[2].startswith(start)]
    tags = [tag.split("-") for folder in folders for tag in wheel_tags(source.tree, folder)]
    fields = (".".join(dict.fromkeys(column)) for column in zip(*tags, strict=False))
    file_name = "-".join([stem, version, *fields]) + ".whl"
    if not re.fullmatch(r"\w[\w.+!]*(-[\w.+!]+){4}", file_name):
        raise CheckError(f"the name, version and tags of {name} do not make a wheel's name")
    return file_name


def _python_for(source: Source) -> str:
    tags = [tag for each in source.in_site("*.dist-info") for tag in wheel_tags(source.tree, each)]
    wanted = {f"3.{m[1]}{m[2]}" for tag in tags if (m := re.match(r"cp3\d+-cp3(\d+)(t?)-", tag))}
    if not wanted or wanted == {f"3.{sys.version_info.minor}"}:
        return sys.executable
    if len(wanted) > 1:
        raise CheckError(f"the wheels are for different Pythons: {', '.join(sorted(wanted))}")
    if python := shutil.which(f"python{min(wanted)}"):
        return python
    raise CannotRunHereError(f"the wheels need python{min(wanted)}, which is not on PATH")


def _run(command: list[str], scratch: Path, doing: str) -> None:
    variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    with progress(doing):
        ending = run_child(command, scratch / "log", variables | {"TMPDIR": str(scratch)})
    if ending.status != 0:
        output = tail(scratch / "log")
        if refused := re.search(r"(\S+) is not a supported wheel on this platform", output):
            raise CannotRunHereError(f"{refused[1]} is not for this machine's Python or glibc")
        last_lines = " ".join(output.strip().splitlines()[-3:])
        raise CheckError(f"failed at {doing}: {last_lines}")
