"""conda's targets. The channels are imported late, since `requests` is slow to load."""

import bz2
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place, UnrecognisedError, not_installed
from recipe_lint.ecosystems.conda import archive
from recipe_lint.ecosystems.conda.prefix import activation_of, read_conda_prefix
from recipe_lint.ecosystems.conda.providers import (
    CondaProvision,
)
from recipe_lint.ecosystems.interface import Ecosystem, Reader
from recipe_lint.ecosystems.pip.installed import find_site_folders
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source, Target
from recipe_lint.support import limits
from recipe_lint.support.compression import BZ2_MAGIC
from recipe_lint.support.credentials import redact_url
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import listing

# Where a folder has both, conda-forge builds the first.
_RECIPES = ("recipe.yaml", "meta.yaml")


class CondaReader(Reader):
    archive_noun, archive_endings = "a conda package", (".conda", ".tar.bz2")
    marks = ("conda-meta", "info/index.json")

    def recognise(self, place: Place) -> Target | None:
        label, path = place.label, place.on_disk
        if place.has("conda-meta"):
            tree = place.tree.within([place.path])
            return Target(label, partial(read_conda_prefix, tree, place.path, label))
        if _is_extracted(place):
            return Target(label, partial(archive.read_conda_folder, path, label), is_sibling=True)
        if archive.is_conda_archive(place):
            return Target(label, partial(archive.read_conda_archive, path, label), is_sibling=True)
        return None

    def recognise_remote(self, argument: str) -> Target | None:
        is_spec = re.search(r"::(?![^/]*\])", argument)
        if not is_spec and not re.match(r"(https?|file)://", argument, re.I):
            return None
        from recipe_lint.ecosystems.conda.channels.published import read_spec, read_url

        return Target(redact_url(argument), partial(read_spec if is_spec else read_url, argument))

    def explain(self, place: Place, error: CheckError) -> CheckError:
        if not isinstance(error, UnrecognisedError):
            return error
        if environments := sorted(place.tree.glob(place.path, ".pixi/envs/*")):
            names = (
                os.path.join(place.label, each[len(place.path) + 1 :]) for each in environments
            )
            return CheckError(f"it is a pixi project; check an environment of it: {listing(names)}")
        if place.has("pixi.toml") or place.has("pixi.lock") or place.on_disk.stem == "pixi":
            advice = "run `pixi install`, then check .pixi/envs/default"
            return CheckError(f"it is of a pixi project, and no environment; {advice}")
        if re.search(rb"content_hash:|conda-lock|(?m:^@EXPLICIT)", place.head):
            is_explicit = b"@EXPLICIT" in place.head
            install = "conda create -p ENV --file" if is_explicit else "conda-lock install -p ENV"
            return not_installed("a lock file of conda", f"{install} FILE", place)
        if re.search(rb"(?m)^(dependencies|channels):", place.head):
            return not_installed("an environment file", "conda env create -p ENV -f FILE", place)
        if re.search(rb"(?i)package:|\{% set", place.head):
            return CheckError(
                "it looks like a recipe, which has to be named recipe.yaml or meta.yaml"
            )
        return error

    def is_package(self, place: Place) -> bool:
        if place.on_disk.is_dir():
            return _is_extracted(place) and not place.has("conda-meta")
        is_named = place.path.lower().endswith(self.archive_endings)
        return super().is_package(place) and (is_named or not _is_other_bzip2(place))

    def recipe_at(self, path: Path) -> Path | None:
        files = [path, *(path / each / name for each in (".", "recipe") for name in _RECIPES)]
        return next(
            (each for each in files if each.name in _RECIPES and os.path.isfile(each)), None
        )

    def manages(self, prefix: str) -> bool:
        return os.path.exists(f"{prefix}/conda-meta")

    def is_own_test(self, source: Source) -> bool:
        prefix = os.environ.get("PREFIX") if "PKG_NAME" in os.environ else None
        return bool(prefix and os.path.realpath(prefix) == source.prefix)

    def activation(self, prefix: str) -> Mapping[str, str]:
        return activation_of(prefix)

    def installed_in(self, tree: DiskTree, prefix: str, folder: str) -> Sequence[Package] | None:
        is_own = self.manages(prefix) and folder in find_site_folders(tree, prefix)
        return read_conda_prefix(tree, prefix, "").packages if is_own else None


def _is_extracted(place: Place) -> bool:
    return all(place.tree.entry(f"{place.path}/{name}") for name in ("info", "info/index.json"))


def _is_other_bzip2(place: Place) -> bool:
    """A channel's repodata.json.bz2 starts as a package does, but holds no tar file."""
    if not place.head.startswith(BZ2_MAGIC):
        return False
    with suppress(OSError), place.on_disk.open("rb") as file:
        return b"ustar" not in bz2.BZ2Decompressor().decompress(file.read(limits.MIB), 512)
    return True


ECOSYSTEM = Ecosystem(
    "conda",
    0,
    CondaReader(),
    CondaProvision(),
    solver_class=f"{__package__}.channels.solving:CondaSolver",
    recipes_class=f"{__package__}.outputs:CondaRecipes",
    channel_class=f"{__package__}.channels.published:CondaChannel",
)
