"""The dependencies of wheels: solved, or installed with them into a temporary environment."""

import os
import re
import shutil
import sys
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.interface import Solver
from recipe_lint.ecosystems.pip import pip_worker
from recipe_lint.ecosystems.pip.dependencies import published_dependencies
from recipe_lint.ecosystems.pip.installed import read_venv
from recipe_lint.ecosystems.pip.local_wheels import requirements_for
from recipe_lint.ecosystems.pip.metadata import wheel_tags
from recipe_lint.ecosystems.pip.resolving import Resolver
from recipe_lint.model.source import Solution, Source
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CannotRunHereError, CheckError
from recipe_lint.support.processes import run_child, tail
from recipe_lint.support.progress import progress


class PipSolver(Resolver, Solver):
    def solve(self) -> Solution | None:
        if any(package.platform.system not in (None, "linux") for package in self._source.packages):
            return None
        return Solution(published_dependencies(self.resolve(), self.settings))

    def install(self, scratch: Path) -> Source:
        source, providers, prefix = self._source, self._providers, scratch / "prefix"
        _run([_python_for(source), "-m", "venv", str(prefix)], scratch, "creating an environment")
        local = requirements_for(source, providers.gpu_packages, scratch, with_payload=True)
        requirements = list(local.values())
        if providers.oldest or providers.floors:
            # pip can only take the newest.
            resolved = self.resolve()
            requirements += (f"{each['name']}=={each['version']}" for each in resolved)
        own_pip = scratch / "pip"
        shutil.copytree(next(prefix.glob("lib/python*/site-packages/pip")), own_pip / "pip")
        command = [f"{prefix}/bin/python", "-I", "-B", pip_worker.__file__, str(own_pip), "install"]
        command += [
            "--no-compile",
            "--only-binary=:all:",
            "--disable-pip-version-check",
            *requirements,
        ]
        _run(command, scratch, "installing the wheels and their dependencies")
        return read_venv(DiskTree("/", [str(prefix)]), str(prefix), source.label)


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
    with scratch_folder(for_secrets=True) as private, progress(doing):
        ending = run_child(command, private / "log", variables | {"TMPDIR": str(scratch)})
        output = tail(private / "log")
    if ending.status != 0:
        if pip_worker.NOT_BUILT in output:
            asked = re.findall(r"(?m)^(?:Collecting|Processing) (.+)", output)[-1:]
            raise CheckError(
                f"the dependency {''.join(asked)} is no wheel, "
                "and building it would run its code unconfined"
            )
        if refused := re.search(r"(\S+) is not a supported wheel on this platform", output):
            raise CannotRunHereError(f"{refused[1]} is not for this machine's Python or glibc")
        last_lines = " ".join(output.strip().splitlines()[-3:])
        raise CheckError(f"failed at {doing}: {last_lines}")
