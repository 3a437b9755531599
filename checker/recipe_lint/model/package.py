"""A package's own account of itself, in the same terms for every ecosystem."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, NewType

from recipe_lint.support.versions import VersionRange

if TYPE_CHECKING:
    from recipe_lint.model.recipe import Recipe

# The name of a folder in `ecosystems/`. It is validated where a rule file gives one.
EcosystemName = NewType("EcosystemName", str)


def canonical(name: str) -> str:
    """A package name as it is compared: `ml_dtypes` and `ML-Dtypes` are the same."""
    return re.sub(r"(?<=[^_])[-_.]+", "-", name).lower()


class Requirement(NamedTuple):
    name: str
    text: str
    range: VersionRange
    build: str = ""
    # The extra that asks for it, and the extras of the other package that it asks for.
    extra: str | None = None
    extras: tuple[str, ...] = ()
    # It has a condition that the package alone does not settle, such as Python's version.
    is_conditional: bool = False

    @property
    def spelling(self) -> str:
        """Its name as it is written, which is how conda's solver wants it."""
        return re.split(r"[^\w.+-]", self.text.rpartition("::")[2].strip(), maxsplit=1)[0]


class Platform(NamedTuple):
    """Both fields are None for a package that runs anywhere."""

    system: str | None = None
    machine: str | None = None

    def __str__(self) -> str:
        return f"{self.system} on {self.machine}" if self.system else "any platform"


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
    read_recipe: Callable[[], "Recipe | None"] = lambda: None

    @cached_property
    def recipe(self) -> "Recipe | None":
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
