"""Bounds on the work that one target may cause.

Limits on single tables are not enough: tables can overlap, their costs add up or multiply, and a
thousand copies of a costly file compress to nothing. Work is counted and not timed, so the same
input always gets the same answer.
"""

from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import footprint

# A unit is about one byte that stays in memory, or ten nanoseconds.

# Reading. Each is the cost of one such thing.
MEMBER = 3000  # A file in an archive.
CHARACTER = 4  # In a path or in metadata, of which several copies are kept.
FILE = 25_000  # An ELF file.
RECORD = 1500  # A header of a segment or a section, a dynamic entry, or a symbol version.
ROW = 60  # A row of a table that is read in bulk.
NAME = 100
LIBRARY = 10_500  # A library that a file links.
FOLDER = 200  # A folder of the run path, for each such library.
IMPORT = 600
MATCH = 600  # A hit of a search.
READ = 200
BYTES_READ_PER_UNIT = 16


class Allowance:
    def __init__(
        self,
        units: int = limits.READING_WORK,
        excess: str = "it has more files, tables and symbols than the limit allows",
    ) -> None:
        self.left = units
        self._excess = excess

    def spend(self, units: int) -> None:
        self.left -= units
        if self.left < 0:
            raise CheckError(self._excess)


def safe_path(name: str) -> str:
    """A member's name as a clean relative path. One that could leave the prefix is refused."""
    parts = name.split("/")
    if len(name) > limits.PATH_BYTES or len(parts) > limits.PATH_DEPTH:
        raise CheckError(f"the path {name[:80]!r}... is implausibly long or deep")
    if name.startswith("/") or ".." in parts or "\0" in name:
        raise CheckError(f"it is unsafe: the path {name!r} leads outside the package")
    is_clean = "" not in parts and "." not in parts
    return name if is_clean else "/".join(part for part in parts if part not in ("", "."))


class Budget:
    """Refuses an archive as soon as its headers promise more than the limits allow."""

    def __init__(self, packed_bytes: int) -> None:
        plausible = max(limits.EXPANSION_FREE_BYTES, packed_bytes * limits.EXPANSION_RATIO)
        self.most_bytes = min(limits.PAYLOAD_BYTES, plausible)
        self.allowance = Allowance(limits.READING_WORK + limits.WORK_PER_PACKED_BYTE * packed_bytes)
        self._bytes = self._members = self._path_bytes = self._text_bytes = 0

    def admit(self, name: str, size: int) -> None:
        self._bytes += size
        self._members += 1
        self._path_bytes += footprint(name) + 16 * name.count("/")
        if not 0 <= size <= limits.MEMBER_BYTES:
            raise CheckError(f"{name} claims {size} bytes; the limit is {limits.MEMBER_BYTES}")
        if self._bytes > self.most_bytes:
            raise CheckError(f"it unpacks to more than the limit of {self.most_bytes} bytes")
        if self._members > limits.MEMBERS:
            raise CheckError(f"it has more files than the limit of {limits.MEMBERS} allows")
        if self._path_bytes > limits.ALL_PATHS_BYTES:
            raise CheckError("its paths and links together are longer than the limit allows")
        self.allowance.spend(MEMBER + CHARACTER * footprint(name))

    def keeps_text(self, path: str, size: int) -> bool:
        # What is left of the limit is for the metadata, which a wheel has last.
        if path.endswith(".py") and self._text_bytes + size > limits.ALL_PYTHON_BYTES:
            return False
        # A wheel's file list grows with the wheel.
        if size > limits.TEXT_BYTES and not path.endswith(".dist-info/RECORD"):
            return False
        self._text_bytes += size
        return self._text_bytes <= limits.METADATA_BYTES
