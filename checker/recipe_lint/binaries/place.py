"""A path that may be a target, with what is needed to recognise it by its content."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.model.binary import ELF_MAGIC
from recipe_lint.support.compression import open_zip, reading_archive
from recipe_lint.support.errors import CheckError


class UnrecognisedError(CheckError):
    """Nothing about it says what it is, so an ecosystem may know better words."""


@dataclass(frozen=True)
class Place:
    # As the user gave it.
    label: str
    # Its path in `tree`, with every link followed.
    path: str
    tree: DiskTree = field(default_factory=DiskTree)
    # For whatever an ecosystem wants to share between the targets of one run.
    shared: dict[object, Any] = field(default_factory=dict)

    @property
    def on_disk(self) -> Path:
        return Path(self.tree.on_disk(self.path))

    def has(self, name: str) -> bool:
        return self.tree.find(f"{self.path}/{name}") is not None

    @cached_property
    def head(self) -> bytes:
        """The first bytes, if it is a regular file."""
        if not os.path.isfile(self.on_disk):
            return b""
        with self.on_disk.open("rb") as file:
            return file.read(1024)

    @cached_property
    def zip_names(self) -> list[str]:
        if not self.head.startswith(b"PK"):
            return []
        with reading_archive(), self.on_disk.open("rb") as file:
            return open_zip(file).namelist()

    def refusal(self, expected: Sequence[str]) -> CheckError:
        """For a file that is none of the `expected` kinds: what it is instead."""
        path, text = self.on_disk, self.head.lstrip(b"\xef\xbb\xbf \t\r\n").lower()
        if not path.is_file():
            problem = "it is not a regular file or a folder"
        elif not self.head:
            problem = "the file is empty"
        elif self.head.startswith(b"PK"):
            problem = f"it is a zip file, but neither {' nor '.join(expected)}"
        elif text.startswith((b"<!doctype", b"<html", b"<?xml", b"<head", b"<body")):
            problem = "it is an HTML or XML page, not a package; its download probably failed"
        elif text.startswith(b"version https://git-lfs"):
            problem = "it is a Git LFS pointer, not a package; run `git lfs pull`"
        elif path.parent.name == "bin" and path.name.lstrip(".").startswith("python"):
            problem = (
                "it is a Python; give its environment's folder, or run `doctor --python` on it"
            )
        elif self.head[32:41] == b"SIF_MAGIC" or self.head.startswith(b"hsqs"):
            problem = (
                "it is a Singularity or Apptainer image; run "
                f"`apptainer build --sandbox FOLDER {shlex.quote(self.label)}`, then check FOLDER"
            )
        elif path.name.lower().startswith(("dockerfile", "containerfile")):
            problem = (
                "it is an image's recipe; build the image, run `docker save -o image.tar IMAGE`, "
                "then check image.tar"
            )
        elif self.head.startswith(ELF_MAGIC):
            problem = "it is a single ELF file; give the package or the environment that holds it"
        else:
            return UnrecognisedError(f"it is not {' or '.join(expected)}")
        return CheckError(problem)


def not_installed(kind: str, command: str, place: Place, then: str = "ENV") -> CheckError:
    """For a file that only lists packages. In `command`, FILE stands for its name."""
    command = command.replace("FILE", shlex.quote(place.label))
    return CheckError(
        f"it is {kind}, which only names packages; run `{command}`, then check {then}"
    )
