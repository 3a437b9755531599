"""Wheels on this machine, as a resolver has to be asked for them."""

import re
import zipfile
from pathlib import Path

from recipe_lint.ecosystems.pip.metadata import METADATA_FILES, wheel_tags
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source
from recipe_lint.support.errors import CheckError
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import matches
from recipe_lint.support.versions import release

_NAME = re.compile(r"[\w.-]+")


def requirements_for(
    source: Source, gpu_packages: tuple[str, ...], scratch: Path, with_payload: bool
) -> dict[Package, str]:
    """With the extras that bring the GPU's libraries, so that the machine's are not needed."""
    requirements = {}
    for package, archive in zip(source.packages, source.archives, strict=True):
        # Resolvers go by the name, which the file may have lost.
        link = scratch / _wheel_name(source, package)
        if with_payload:
            link.symlink_to(archive.absolute())
        else:
            _write_metadata(source, package, link)
        extras = sorted(filter(_NAME.fullmatch, _gpu_extras(package, gpu_packages)))
        requirements[package] = f"{package.key}[{','.join(extras)}] @ {link.as_uri()}"
    return requirements


def _write_metadata(source: Source, package: Package, path: Path) -> None:
    """uv would unpack the whole wheel into its cache, only to read these."""
    files = {source.show(each): each for each in package.paths if matches(each, METADATA_FILES)}
    names = [name for name in files if name.count("/") == 1]
    record = "".join(f"{name},,\n" for name in names)
    with zipfile.ZipFile(path, "w") as wheel:
        for name in names:
            text = record if name.endswith("/RECORD") else source.tree.text(files[name]) or ""
            wheel.writestr(name, text.encode(errors="surrogateescape"))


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


def _wheel_name(source: Source, package: Package) -> str:
    name, version = package.name, package.version
    stem = re.sub(r"[-_.]+", "_", name)
    folders = [each for each in source.in_site("*.dist-info") if f"{each}/WHEEL" in package.paths]
    tags = [tag.split("-") for folder in folders for tag in wheel_tags(source.tree, folder)]
    fields = (".".join(dict.fromkeys(column)) for column in zip(*tags, strict=False))
    file_name = "-".join([stem, version, *fields]) + ".whl"
    if not re.fullmatch(r"\w[\w.+!]*(-[\w.+!]+){4}", file_name):
        raise CheckError(f"the name, version and tags of {name} do not make a wheel's name")
    return file_name
