"""The dependencies of wheels, by uv, which can resolve for another CPU and another Python."""

import os
import re
import shutil
import sys
import sysconfig
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from recipe_lint.ecosystems.interface import Providers
from recipe_lint.ecosystems.pip.local_wheels import requirements_for
from recipe_lint.ecosystems.pip.metadata import PythonRange, platform_of, wheel_tags
from recipe_lint.ecosystems.pip.settings import load_settings
from recipe_lint.model.requirement import Requirement, canonical
from recipe_lint.model.source import Source
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CheckError, UnsolvableError, log
from recipe_lint.support.hashes import Record
from recipe_lint.support.processes import run_child, tail
from recipe_lint.support.progress import progress
from recipe_lint.support.text import header_values
from recipe_lint.support.versions import release

# The minor versions of glibc that every uv can resolve for.
_GLIBC_MINORS = (17, 28, *range(31, 41))
# pip may still find a solution: it can build. And to uv a refused login is a package not found.
_NOT_THE_PACKAGES_FAULT = re.compile(r"\bwheels\b|from source|was not found in")


class Resolver:
    def __init__(self, source: Source, providers: Providers) -> None:
        self._source, self._providers, self.settings = source, providers, load_settings()

    def resolve(self) -> list[Record]:
        """A wheel for each dependency. Raises UnsolvableError."""
        source, providers = self._source, self._providers
        chosen = providers.subject or source.packages
        if not (needs := [need for package in chosen for need in package.depends]):
            return []
        with scratch_folder(self.settings.has_secret) as scratch:
            local = requirements_for(source, providers.gpu_packages, scratch, with_payload=False)
            wanted = [local.pop(package) for package in chosen]
            # The other wheels of the run count only where something needs them.
            limits = [re.sub(r"\[.*?\]", "", each, count=1) for each in local.values()]
            limits += (f"{name}>={version}" for name, version in providers.floors.items())
            found = self._compile(scratch, wanted, limits)
            # uv takes the oldest of whatever it is asked for by name. Only the first answer tells
            # which dependencies are left by their markers and extras.
            names = {canonical(each["name"]) for each in found}.intersection(providers.oldest)
            options = ["--resolution=lowest-direct"]
            if any(re.search(r">=[\d.]+(a|b|rc|dev)", need.range.text) for need in needs):
                options.append("--prerelease=allow")  # Or it would pass over such a floor.
            if names:
                found = self._compile(scratch, [*wanted, *sorted(names)], limits, *options)
        own = {package.key for package in source.packages}
        return [_record(each) for each in found if canonical(each["name"]) not in own]

    def versions_between(self, need: Requirement, first: str, last: str) -> list[str]:
        """uv lists no versions, so it is asked for another until there is none."""
        versions = [first]
        # Other dependencies may have made `last` the older one.
        with scratch_folder(self.settings.has_secret) as scratch, suppress(UnsolvableError):
            while versions[-1] != last:
                wanted = [f"{need.name}>={versions[-1]},!={versions[-1]},<={last}"]
                (found,) = self._compile(scratch, wanted, (), "--resolution=lowest", "--no-deps")
                versions.append(found["version"].partition("+")[0])
        return versions

    def _compile(
        self, scratch: Path, wanted: Sequence[str], limits: Sequence[str], *options: str
    ) -> list[Any]:
        """uv's cache ends with `scratch`, since it holds whole URLs and pages that go stale."""
        log.debug("resolving %s", ", ".join(wanted))
        with progress("resolving the dependencies"):
            # uv would prefer the versions of an earlier answer.
            (scratch / "pylock.toml").unlink(missing_ok=True)
            (scratch / "wanted.txt").write_text("\n".join(wanted), encoding="utf-8")
            (scratch / "limits.txt").write_text("\n".join(limits), encoding="utf-8")
            command = [_uv(), "pip", "compile", "wanted.txt", *options]
            command += ["--constraints=limits.txt"] if limits else []
            command += ["--output-file=pylock.toml", *self._target(), *self.settings.uv_options]
            # It builds nothing, and so runs no package's code. Like pip, it looks in every index.
            command += ["--only-binary=:all:", "--index-strategy=unsafe-best-match"]
            command += ["--no-progress", "--color=never", "--cache-dir=cache"]
            variables = self.settings.variables() | self.settings.uv_variables
            variables |= {"TMPDIR": str(scratch), "UV_NO_WRAP": "1"}
            if run_child(command, scratch / "log", variables).status:
                raise _failure(tail(scratch / "log"))
            return _read_lock(scratch / "pylock.toml")

    def _target(self) -> list[str]:
        packages = self._source.packages
        machine = next(filter(None, (p.platform.machine for p in packages)), os.uname().machine)
        # With no machine described, it is for users everywhere, and not for this one.
        described = release(self._providers.machine.glibc or "2.99")[1]
        minor = max((each for each in _GLIBC_MINORS if each <= described), default=17)
        libc = (
            "unknown-linux-musl" if any(p.uses_musl for p in packages) else f"manylinux_2_{minor}"
        )
        # Its last patch release, or uv would take the first.
        python = f"--python-version=3.{_python_minor(self._source)}.99"
        return [f"--python={sys.executable}", python, f"--python-platform={machine}-{libc}"]


def _uv() -> str:
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if not (program := shutil.which("uv", path=folders)):
        raise CheckError("resolving the dependencies of wheels needs uv, which is not on PATH")
    return program


def _failure(output: str) -> Exception:
    text = re.sub(r"(?m)^\W*(error: )?", "", output).strip()
    words = " ".join(text.split())
    if "No solution found" not in words:
        return CheckError(f"failed at resolving the dependencies: {words}")
    if _NOT_THE_PACKAGES_FAULT.search(words):
        return CheckError(f"no index that can be read has a wheel of a dependency: {words}")
    return UnsolvableError(text)


def _python_minor(source: Source) -> int:
    """That of the wheels' tags, or else the nearest to ours that they all allow."""
    folders = source.in_site("*.dist-info")
    tags = [tag for folder in folders for tag in wheel_tags(source.tree, folder)]
    if other := next((tag for tag in tags if re.match(r"cp\d+-cp\d+t|pp|graalpy", tag)), None):
        raise CheckError(f"uv resolves only for the usual CPython, and this is for {other}")
    if exact := [int(m[1]) for tag in tags if (m := re.match(r"cp3\d+-cp3(\d+)", tag))]:
        return exact[0]
    texts = [source.tree.text(f"{folder}/METADATA") or "" for folder in folders]
    ranges = [
        PythonRange(each) for text in texts for each in header_values(text, "Requires-Python")
    ]
    ranges += (PythonRange(f">=3.{m[1]}") for tag in tags if (m := re.match(r"cp3(\d+)-abi3", tag)))
    nearest = sorted(range(7, 30), key=lambda minor: abs(minor - sys.version_info.minor))
    return next((m for m in nearest if all(f"3.{m}.99" in each for each in ranges)), nearest[0])


def _read_lock(path: Path) -> list[Any]:
    """Its packages, with a URL for each file."""
    packages = list(tomllib.loads(path.read_text("utf-8")).get("packages", []))
    for file in (file for each in packages for file in _files_of(each) if "url" not in file):
        file["url"] = Path(os.path.abspath(path.parent / file["path"])).as_uri()
    return packages


def _files_of(package: dict[str, Any]) -> list[dict[str, Any]]:
    return list(package.get("wheels") or filter(None, [package.get("archive")]))


def _record(package: dict[str, Any]) -> Record:
    """Of the wheels that fit, pip takes the most specific."""

    def name_of(file: dict[str, Any]) -> str:
        return unquote(file["url"].partition("#")[0].rpartition("/")[2])

    def specificity(file: dict[str, Any]) -> tuple[object, ...]:
        tags = name_of(file).removesuffix(".whl")
        platform, floor = platform_of([tags])
        return bool(re.search(r"-cp\d+-cp", tags)), bool(platform.system), release(floor or "")

    if not (files := _files_of(package)):
        raise CheckError(f"the dependency {package['name']} is no wheel")
    file = max(files, key=specificity)
    facts = {"url": file["url"], "fn": name_of(file), "size": file.get("size")}
    return {
        "name": package["name"],
        "version": package["version"],
        **facts,
        **file.get("hashes", {}),
    }
