"""A package's own account of itself, in the same terms for every ecosystem."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from recipe_lint.model.recipe import Recipe
from recipe_lint.model.requirement import Platform, Requirement, canonical


class ListedFile(NamedTuple):
    """What a package's file list says of one file."""

    size: int | None = None
    is_link: bool = False
    # The build prefix, if the installer rewrites it in this file.
    placeholder: str | None = None
    # In hexadecimal, and only for a library.
    sha256: str | None = None


@dataclass(frozen=True, eq=False)
class Package:
    name: str
    version: str
    ecosystem: str
    build: str = ""
    platform: Platform = field(default_factory=Platform)
    # By absolute path in the source's tree.
    files: Mapping[str, ListedFile] = field(default_factory=dict)
    # The paths that its archive really holds, if that was read.
    payload: frozenset[str] | None = None
    depends: tuple[Requirement, ...] = ()
    constrains: tuple[Requirement, ...] = ()
    # The oldest glibc that the package says it runs on.
    glibc_floor: str | None = None
    # That floor is a manylinux tag, which also promises versions of the C++ runtime.
    is_manylinux: bool = False
    # The Pythons that a wheel's tags tie it to, such as "311" or "314t".
    pythons: frozenset[str] = frozenset()
    # It is built for musl instead of glibc.
    uses_musl: bool = False
    # An editable install has its files elsewhere, in this source tree.
    editable_in: str | None = None
    # It is published once for all platforms, and so cannot depend on what only one of them has.
    is_noarch: bool = False
    # The names of packages that it needs without saying so, as a wheel needs Python.
    implied: tuple[str, ...] = ()
    # The folder that it has to itself, where packages do not share a prefix.
    folder: str | None = None
    # The settings that it was built with, such as its compilers' versions.
    variant: Mapping[str, str] = field(default_factory=dict)
    download_size: int | None = None
    read_recipe: Callable[[], Recipe | None] = lambda: None

    @cached_property
    def recipe(self) -> Recipe | None:
        return self.read_recipe()

    @cached_property
    def key(self) -> str:
        return canonical(self.name)

    @cached_property
    def names(self) -> set[str]:
        """Its own, and those under which Python knows it."""
        metadata = (path for path in self.paths if path.endswith(".dist-info/METADATA"))
        return {self.key, *(canonical(path.split("/")[-2].partition("-")[0]) for path in metadata)}

    @property
    def paths(self) -> Iterable[str]:
        return self.files if self.payload is None else self.payload

    @property
    def certain_depends(self) -> list[Requirement]:
        """Without those whose condition is open, which prove nothing about the package."""
        return [need for need in self.depends if not need.is_conditional]

    def requirements_on(self, name: str) -> list[Requirement]:
        return [need for need in self.certain_depends if need.name == canonical(name)]

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()
