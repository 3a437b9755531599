"""What a path is, going by its content."""

import bz2
import os
from pathlib import Path
from typing import Literal

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.nix.results import leads_into_store, why_no_output
from recipe_lint.model.binary import ELF_MAGIC
from recipe_lint.support import limits
from recipe_lint.support.compression import BZ2_MAGIC
from recipe_lint.support.errors import CheckError
from recipe_lint.support.zip_files import open_zip, reading_archive

FileKind = Literal["conda-archive", "wheel"]
FolderKind = Literal["extracted", "conda-prefix", "venv"]

IS_A_RECIPE = "it is a recipe, not a built package; build it, then check the .conda file"

_SCRATCH_FOLDERS = ("src_cache", "pkg_cache", "bld", "broken", "work", "node_modules")
_PACKAGE_ENDINGS = (".conda", ".tar.bz2", ".whl")
_DEEPEST_SEARCH = 3


def file_kind(path: Path) -> FileKind:
    if not path.is_file():
        raise CheckError("it is not a regular file or a folder")
    with path.open("rb") as file:
        head = file.read(1024)
    if head.startswith(b"PK"):
        with reading_archive(), path.open("rb") as file:
            names = open_zip(file).namelist()
        if any(name.endswith(".tar.zst") and name.startswith(("info-", "pkg-")) for name in names):
            return "conda-archive"
        if any(name.count("/") == 1 and name.endswith(".dist-info/METADATA") for name in names):
            return "wheel"
        raise CheckError("it is a zip file, but neither a conda package nor a wheel")
    if head.startswith(BZ2_MAGIC):
        return "conda-archive"
    raise CheckError(_what_else(head, path))


def _what_else(head: bytes, path: Path) -> str:
    text = head.lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if not head:
        return "the file is empty"
    if text.startswith((b"<!doctype", b"<html", b"<?xml", b"<head", b"<body")):
        return "it is an HTML or XML page, not a package; its download probably failed"
    if text.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer, not a package; run `git lfs pull`"
    if head.startswith((b"Derive([", b"DrvWithVersion(")):
        return why_no_output(str(path))
    if path.parent.name == "bin" and path.name.lstrip(".").startswith("python"):
        return "it is a Python; give its environment's folder, or run `doctor --python` on it"
    if head.startswith(ELF_MAGIC):
        return "it is a single ELF file; give the package or the environment that holds it"
    if b"package:" in text or b"{% set" in text or path.name in ("meta.yaml", "recipe.yaml"):
        return IS_A_RECIPE
    return "it is not a conda package or a wheel"


def folder_kind(tree: DiskTree, folder: str) -> FolderKind | None:
    if tree.find(f"{folder}/conda-meta"):
        return "conda-prefix"
    if tree.entry(f"{folder}/info") and tree.entry(f"{folder}/info/index.json"):
        return "extracted"
    if tree.find(f"{folder}/pyvenv.cfg") or any(tree.glob(folder, "lib*/python*/*-packages")):
        return "venv"
    return None


def packages_in(folder: Path, depth: int = 0) -> list[Path]:
    """The packages in a folder of them, without a build tool's scratch folders."""
    found: list[Path] = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or leads_into_store(str(path)):
            continue
        if not path.is_dir():
            # One that is named like a package is checked even if damaged, to be reported.
            if path.name.lower().endswith(_PACKAGE_ENDINGS) or _is_package(path):
                found.append(path)
        elif path.name not in _SCRATCH_FOLDERS and os.access(path, os.R_OK | os.X_OK):
            kind = folder_kind(DiskTree(), str(path.resolve()))
            if kind == "extracted":
                found.append(path)
            elif kind is None and depth < _DEEPEST_SEARCH and not (path / "work").is_dir():
                found += packages_in(path, depth + 1)
    return found


def _is_package(path: Path) -> bool:
    try:
        file_kind(path)
        with path.open("rb") as file:
            head = file.read(limits.MIB)
        # A channel's repodata.json.bz2 has the same magic.
        return not head.startswith(BZ2_MAGIC) or b"ustar" in bz2.BZ2Decompressor().decompress(
            head, 512
        )
    except (CheckError, OSError):
        return False
