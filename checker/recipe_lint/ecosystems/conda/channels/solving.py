"""A local package's dependencies: solved, or installed."""

import json
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.conda.channels.dependencies import (
    in_site_of,
    published_dependencies,
    sibling_dependency,
)
from recipe_lint.ecosystems.conda.channels.index import SUBDIR, Record, ask, native_subdir
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings, load_settings
from recipe_lint.ecosystems.conda.payload import compression_of
from recipe_lint.ecosystems.conda.prefix import read_conda_prefix
from recipe_lint.ecosystems.conda.spelling import subdir_of
from recipe_lint.ecosystems.interface import Providers, Solver
from recipe_lint.model.machine import Machine
from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Requirement
from recipe_lint.model.source import Solution, Source
from recipe_lint.support.cache import cache_folder, scratch_folder
from recipe_lint.support.errors import CannotRunHereError, CheckError, UnsolvableError
from recipe_lint.support.versions import dotted, release

# Solving for users everywhere, not for this machine.
_ANY_GLIBC = "2.99"
_ANY_VERSION = "99"
_LOCAL_CHANNEL = "recipe-lint-local"


class CondaSolver(Solver):
    """Solves a package against channels, with the packages built beside it as the first one."""

    def __init__(self, source: Source, providers: Providers) -> None:
        self._source, self._providers = source, providers
        self._package = source.packages[0]
        self._siblings = [s for s in providers.siblings if s.packages[0].key != self._package.key]
        self._settings: ChannelSettings = load_settings()
        self._channels = self._settings.expand(providers.channels)
        subdir = subdir_of(self._package.platform)
        self._subdirs = [native_subdir() if subdir == "noarch" else subdir, "noarch"]

    def solve(self) -> Solution:
        with scratch_folder() as scratch:
            doing = "solving the dependencies"
            glibc = self._providers.machine.glibc or _ANY_GLIBC
            records = self._ask(scratch, doing, glibc, optional=self._optional())
        built_here = {r["fn"] for r in records if f"/{_LOCAL_CHANNEL}/" in r["url"]}
        published = [record for record in records if record["fn"] not in built_here]
        found = list(zip(published_dependencies(published, self._settings), published, strict=True))
        needed = [dependency for dependency, record in found if not record.get("optional")]
        needed += (sibling_dependency(s) for s in self._siblings if _is_among(s, built_here))
        if python := next(
            (r for r in records if r["name"] == "python" and "optional" not in r), None
        ):
            needed = [in_site_of(python, each) for each in needed]
        return Solution(needed, [each.package for each, record in found if record.get("optional")])

    def versions_between(self, need: Requirement, first: str, last: str) -> list[str]:
        spec = f"{need.spelling} >={first},<={last}"
        builds = ask(self._settings, self._channels, self._subdirs, [spec])
        versions = (build["version"].partition("+")[0] for build in builds)
        return list(dict.fromkeys([first, *versions, last]))

    def install(self, scratch: Path) -> Source:
        prefix, glibc = scratch / "prefix", platform.libc_ver()[1]
        try:
            self._ask(
                scratch,
                "installing the package and its dependencies",
                min(glibc or _ANY_GLIBC, self._providers.machine.glibc or _ANY_GLIBC, key=release),
                prefix=str(prefix),
                package_cache=str(cache_folder("packages")),
                private_cache=str(scratch / "packages"),
            )
        except UnsolvableError:
            self.solve()  # Raises again unless this machine is the obstacle.
            raise CannotRunHereError(
                f"it needs a newer CPU or glibc than this machine's (glibc {glibc})"
            ) from None
        return read_conda_prefix(DiskTree("/", [str(prefix)]), str(prefix), self._source.label)

    def _optional(self) -> list[str]:
        specs = [need.text for need in self._package.constrains if not need.is_virtual]
        ignored = self._package.recipe.ignored_exports if self._package.recipe else ()
        return specs + sorted(name for name in ignored if re.fullmatch(r"[a-z0-9][\w.+-]*", name))

    def _ask(self, scratch: Path, doing: str, glibc: str, **more: Any) -> list[Record]:
        package, installs = self._package, "prefix" in more
        local = self._write_channel(scratch / _LOCAL_CHANNEL, with_files=installs)
        machine = self._providers.machine._replace(glibc=glibc)
        more["virtual"] = virtual_packages(self._subdirs[0], machine, installs, package.depends)
        oldest = [need.text for need in package.depends if need.name in self._providers.oldest]
        # rattler takes the oldest of whatever it is asked for by name.
        more["strategy"] = "lowest-direct" if oldest else "highest"
        floors = self._providers.floors
        needs = (need for need in package.depends if need.name in floors)
        more["constraints"] = [f"{need.spelling} >={floors[need.name]}" for need in needs]
        # By its channel, or a published build of the same name could take its place.
        spec = f"{local.as_uri()}::{package.name} =={package.version} {package.build}"
        channels, more["local_channel"] = [local.as_uri(), *self._channels], local.as_uri()
        return ask(self._settings, channels, self._subdirs, [spec, *oldest], doing, **more)

    def _write_channel(self, folder: Path, with_files: bool) -> Path:
        indexes: dict[str, dict[str, Any]] = {
            subdir: {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
            for subdir in self._subdirs
        }
        for subdir in indexes:
            if not SUBDIR.fullmatch(subdir):
                raise CheckError(f"'{subdir}' is not a conda platform")
            (folder / subdir).mkdir(parents=True, exist_ok=True)
        for source in (*self._siblings, self._source):
            package = source.packages[0]
            subdir = subdir_of(package.platform)
            if subdir in indexes:
                name = _file_name(source)
                section = "packages.conda" if name.endswith(".conda") else "packages"
                indexes[subdir][section][name] = _record(package, subdir)
                if with_files:
                    _place(source, folder / subdir / name)
        for subdir, index in indexes.items():
            (folder / subdir / "repodata.json").write_text(json.dumps(index), encoding="ascii")
        return folder


def virtual_packages(
    subdir: str,
    machine: Machine,
    is_for_here: bool = False,
    needs: Sequence[Requirement] = (),
) -> list[dict[str, str]]:
    """The sets to try in turn."""
    system = {"__unix": "0", "__linux": _ANY_VERSION, "__glibc": machine.glibc or _ANY_GLIBC}
    # An installed build must run on this CPU; a solve is for whoever has the newest.
    system["__archspec"] = "detect" if is_for_here else f"1={_best_cpu(subdir)}"
    if not subdir.startswith("linux"):
        system = {"__unix": "0", f"__{subdir.partition('-')[0]}": _ANY_VERSION}
    # With __cuda the solver prefers CUDA builds, which a CPU package should not get.
    gpu = dict.fromkeys(("__cuda", "__cuda_arch"), _ANY_VERSION)
    # A build for older drivers or cards is solved for a machine that has those.
    capped = (n for n in needs if n.spelling in gpu and _ANY_VERSION not in n.range)
    gpu |= {need.spelling: dotted(need.range.high) or "0" for need in capped}
    if machine.driver_runs:
        gpu["__cuda"] = dotted(machine.driver_runs)
    # As conda does, it gives the oldest of a machine's GPUs, such as 8.0 for sm_80.
    if numbers := [int(each.version) for each in machine.gpus if each.version.isdecimal()]:
        gpu["__cuda_arch"] = dotted(divmod(min(numbers), 10))
    # A described driver also bounds the packages that only constrain __cuda.
    return [system | gpu] if machine.driver else [system, system | gpu]


def _is_among(sibling: Source, file_names: set[str]) -> bool:
    package = sibling.packages[0]
    stem = f"{package.name}-{package.version}-{package.build}"
    return not file_names.isdisjoint((f"{stem}.conda", f"{stem}.tar.bz2"))


def _best_cpu(subdir: str) -> str:
    return "x86_64_v4" if subdir.endswith("-64") else subdir.rpartition("-")[2]


def _file_name(source: Source) -> str:
    """Installers go by the name, which the file may have lost."""
    package = source.packages[0]
    stem = f"{package.name}-{package.version}-{package.build}"
    if not re.fullmatch(r"\w[\w.+!-]*", stem, re.ASCII):
        raise CheckError(f"{stem!r} is not a valid name, version and build for a conda package")
    is_bz2 = any(path.is_file() and compression_of(path) == "bz2" for path in source.archives)
    return f"{stem}.tar.bz2" if is_bz2 else f"{stem}.conda"


def _record(package: Package, subdir: str) -> Record:
    number = re.search(r"[0-9]{1,9}$", package.build)
    is_noarch_python = any("/lib/python3/site-packages/" in path for path in package.files)
    return {
        "name": package.name,
        "version": package.version,
        "build": package.build,
        "build_number": int(number.group()) if number else 0,
        "subdir": subdir,
        "depends": [need.text for need in package.depends],
        "constrains": [need.text for need in package.constrains],
        **({"noarch": "python"} if is_noarch_python else {}),
    }


def _place(source: Source, path: Path) -> None:
    original = source.archives[0].absolute()
    path.unlink(missing_ok=True)
    if not original.is_dir():
        path.symlink_to(original)
        return
    from conda_package_handling.conda_fmt import CondaFormat_v2

    files = [
        os.path.relpath(os.path.join(folder, name), original)
        for folder, folders, names in os.walk(original)
        for name in [*names, *(f for f in folders if os.path.islink(os.path.join(folder, f)))]
    ]
    CondaFormat_v2.create(str(original), files, path.name, str(path.parent), compression_level=1)
