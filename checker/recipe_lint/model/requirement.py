"""What packages and recipes share: names, requirements and platforms."""

import re
from functools import lru_cache
from typing import NamedTuple, NewType

from recipe_lint.support.versions import VersionRange

# The name of a folder in `ecosystems/`. It is validated where a rule file gives one.
EcosystemName = NewType("EcosystemName", str)


@lru_cache(4096)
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
    def is_virtual(self) -> bool:
        """It asks something of the machine, as `__glibc` does, and names no real package."""
        return self.name.startswith("__")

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
