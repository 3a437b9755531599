"""A small installation in which one file at a time is replaced, and which is then checked whole."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from recipe_lint.model.options import Options
from recipe_lint.output.rendering import render
from recipe_lint.pipeline.flow import Pipeline
from recipe_lint.pipeline.targets import find_targets
from recipe_lint.support.cache import temporary_folder
from recipe_lint.support.errors import CheckError


class Installations:
    """The first byte chooses the file. For a link, the rest is where it leads."""

    def __init__(self, name: str, make: Callable[[Path], Sequence[tuple[str, Path]]]) -> None:
        """`make` fills a root, and returns each file to change, after the target that it is in."""
        self._name, self._make = name, make

    @cached_property
    def _root(self) -> Path:
        return temporary_folder(f"fuzz-{self._name}").resolve()

    @cached_property
    def _files(self) -> list[tuple[str, Path, bytes]]:
        return [
            (target, path, os.readlink(bytes(path)) if path.is_symlink() else path.read_bytes())
            for target, path in self._make(self._root)
        ]

    @cached_property
    def _pipeline(self) -> Pipeline:
        # Under a root, no input can lead to the machine's own files.
        return Pipeline(Options(root=self._root, no_config=True))

    def seeds(self) -> list[bytes]:
        return [bytes([number]) + content for number, (_, _, content) in enumerate(self._files)]

    def parse(self, data: bytes) -> None:
        if not data:
            return
        target, path, original = self._files[data[0] % len(self._files)]
        _replace(path, data[1:])
        try:
            (found,) = find_targets([target], self._root)
            report = self._pipeline.finish(self._pipeline.reports(found))
        finally:
            _replace(path, original)
        assert render(report, "text").replace("\n", "").isprintable()
        if error := report.reports[0].error:
            raise CheckError(error)


def _replace(path: Path, content: bytes) -> None:
    if path.is_symlink():
        path.unlink()
        os.symlink(content.partition(b"\0")[0][:4000] or b".", path)
    else:
        path.write_bytes(content)
