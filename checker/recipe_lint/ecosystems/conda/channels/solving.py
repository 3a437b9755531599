"""A local package's dependencies: solved for their file lists, or installed."""

import json
import os
import platform
import re
from pathlib import Path
from typing import Any

from recipe_lint.ecosystems.conda.channels.index import SUBDIR, Record, ask, native_subdir
from recipe_lint.ecosystems.conda.channels.published import listed_packages
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings, load_settings
from recipe_lint.ecosystems.conda.metadata import subdir_of
from recipe_lint.ecosystems.conda.payload import compression_of
from recipe_lint.ecosystems.interface import Providers
from recipe_lint.model.package import Package, canonical
from recipe_lint.model.source import Source
from recipe_lint.support.cache import cache_folder, scratch_folder
from recipe_lint.support.errors import CannotRunHereError, CheckError, UnsolvableError

# Solving for users everywhere, not for this machine.
_ANY_GLIBC = "2.99"
_ANY_VERSION = "99"


class Solver:
    """Solves a package against channels, with the packages built beside it as the first one."""

    def __init__(self, source: Source, providers: Providers) -> None:
        self._source = source
        self._package = source.packages[0]
        self._siblings = [s for s in providers.siblings if s.packages[0].key != self._package.key]
        self._settings: ChannelSettings = load_settings()
        self._channels = self._settings.expand(providers.channels)
        subdir = subdir_of(self._package.platform)
        self._subdirs = [native_subdir() if subdir == "noarch" else subdir, "noarch"]

    def solve(self) -> list[Package]:
        """The dependencies, then those that are optional on purpose, with their file lists."""
        with scratch_folder() as scratch:
            records = self._ask(scratch, "solving the dependencies", _ANY_GLIBC)
        solved = {canonical(record["name"]) for record in records}
        local = {s.packages[0].name: s.packages[0] for s in (*self._siblings, self._source)}
        built_here = [r for r in records if "/recipe-lint-" in r["url"] and r["name"] in local]
        published = [record for record in records if record not in built_here]
        chosen = {(record["name"], record["version"], record["build"]) for record in built_here}
        beside = (sibling.packages[0] for sibling in self._siblings)
        siblings = [each for each in beside if (each.name, each.version, each.build) in chosen]
        return [*siblings, *listed_packages([*published, *self._optional(solved)], self._settings)]

    def install(self, scratch: Path) -> Path:
        """Returns the new prefix."""
        prefix, glibc = scratch / "prefix", platform.libc_ver()[1]
        try:
            self._ask(
                scratch,
                "installing the package and its dependencies",
                glibc or _ANY_GLIBC,
                prefix=str(prefix),
                package_cache=str(cache_folder("packages")),
                private_cache=str(scratch / "packages"),
            )
        except UnsolvableError:
            self.solve()  # Raises again unless this machine is the obstacle.
            raise CannotRunHereError(
                f"it needs a newer CPU or glibc than this machine's (glibc {glibc})"
            ) from None
        return prefix

    def _optional(self, solved: set[str]) -> list[Record]:
        needs = (need for need in self._package.constrains if need.name not in solved)
        specs = [need.text for need in needs if not need.name.startswith("__")]
        recipe = self._package.recipe
        ignored = recipe.ignored_exports - solved if recipe else frozenset()
        specs += sorted(name for name in ignored if re.fullmatch(r"[a-z0-9][\w.+-]*", name))
        found = ask(self._settings, self._channels, self._subdirs, specs) if specs else []
        return list({record["name"]: record for record in found}.values())

    def _ask(self, scratch: Path, doing: str, glibc: str, **more: str) -> list[Record]:
        package = self._package
        local = self._write_channel(scratch / "recipe-lint-local", with_files=bool(more))
        virtual = virtual_packages(self._subdirs[0], glibc, is_for_here=bool(more))
        # By its channel, or a published build of the same name could take its place.
        spec = f"{local.as_uri()}::{package.name} =={package.version} {package.build}"
        channels = [local.as_uri(), *self._channels]
        return ask(self._settings, channels, self._subdirs, [spec], doing, virtual=virtual, **more)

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
    subdir: str, glibc: str = _ANY_GLIBC, is_for_here: bool = False
) -> list[dict[str, str]]:
    """The sets to try in turn."""
    system = {"__unix": "0", "__linux": _ANY_VERSION, "__glibc": glibc}
    # An installed build must run on this CPU; a solve is for whoever has the newest.
    system["__archspec"] = "detect" if is_for_here else f"1={_best_cpu(subdir)}"
    if not subdir.startswith("linux"):
        system = {"__unix": "0", f"__{subdir.partition('-')[0]}": _ANY_VERSION}
    # With __cuda the solver prefers CUDA builds, which a CPU package should not get.
    return [system, system | {"__cuda": _ANY_VERSION}]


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
