"""An installed conda environment, with whatever pip has added to it."""

import posixpath
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.conda.archive import read_folder_info
from recipe_lint.ecosystems.conda.conditions import settled
from recipe_lint.ecosystems.conda.metadata import conda_package, listed_paths, parse_object, strings
from recipe_lint.ecosystems.pip.installed import importable_sites, installed_distributions
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.support.errors import CheckError

_SOFT_LINKED = (2, "softlink")
_MOVED_ASIDE = re.compile(r"^__clobbers__/[^/]+/|__clobber-from-[^/]+$")


def read_conda_prefix(
    tree: DiskTree, prefix: str, label: str, request: ReadRequest | None = None
) -> Source:
    packages = [_record(tree, path, prefix) for path in tree.glob(prefix, "conda-meta/*.json")]
    by_name = {package.key: package for package in packages}
    packages = [replace(p, depends=settled(p.depends, p.platform, by_name)) for p in packages]
    python = posixpath.join(prefix, "bin/python")
    sites, left_out = importable_sites(tree, prefix, python)
    metadata = {path for p in packages for path in p.files if ".dist-info/" in path}
    from_pip = list(installed_distributions(tree, sites, metadata))
    overwritten = {package.key for package in from_pip}
    # pip leaves conda's record in place when it replaces a package.
    packages = [_without(from_pip, each) if each.key in overwritten else each for each in packages]
    return Source(
        label=label,
        ecosystem="conda",
        tree=tree,
        packages=(*packages, *from_pip),
        prefix=prefix,
        site_folders=tuple(sites),
        python=python if tree.find(python) else None,
        activation=activation_of(prefix),
        activation_scripts=tuple(sorted(tree.glob(prefix, "etc/conda/activate.d/*.sh"))),
        left_out=left_out,
        quick=bool(request and request.quick),
    )


def activation_of(prefix: str) -> dict[str, str]:
    return {"CONDA_PREFIX": prefix}


def _without(from_pip: list[Package], package: Package) -> Package:
    taken = {path for other in from_pip for path in other.files}
    return replace(package, files={p: file for p, file in package.files.items() if p not in taken})


def _record(tree: DiskTree, path: str, prefix: str) -> Package:
    where = f"conda-meta/{posixpath.basename(path)}"
    text = tree.text(path)
    if text is None:
        raise CheckError(f"the record {where} is unreadable")
    try:
        record = parse_object(text, where)
        details = listed_paths(record["paths_data"], where) if record.get("paths_data") else {}
        names = strings(record, "files", where) or details
        base = prefix.rstrip("/")
        files = {f"{base}/{_meant(name)}": details.get(name) or ListedFile() for name in names}
        package = conda_package(record, files, where)
    except CheckError as error:
        raise CheckError(f"a record is damaged: {error}; reinstall that package") from None
    link = record.get("link")
    unpacked = record.get("extracted_package_dir") or (
        isinstance(link, dict) and link.get("source")
    )
    if isinstance(unpacked, str) and unpacked.startswith("/"):
        read = partial(_cached_recipe, Path(tree.on_disk(unpacked)), package)
        package = replace(package, read_recipe=read)
    if isinstance(link, dict) and link.get("type") in _SOFT_LINKED:
        # conda can install files as links into its cache, which then belongs to the environment.
        cached = str(link.get("source"))
        if cached.endswith(f"/{package.name}-{package.version}-{package.build}"):
            tree.own.append(cached)
    return package


def _meant(name: str) -> str:
    """rattler, and so pixi, moves a file aside where another package has one of its name."""
    return _MOVED_ASIDE.sub("", name) if "__clobber" in name else name


def _cached_recipe(folder: Path, package: Package) -> Recipe | None:
    """From the package cache, as long as that still has this very build."""
    with suppress(CheckError, OSError, ValueError):
        info = read_folder_info(folder)
        index = info.index()
        identity = [index.get(key) for key in ("name", "version", "build")]
        if identity == [package.name, package.version, package.build]:
            return info.recipe
    return None
