"""Bounds on the work that one target may cause.

Limits on single tables are not enough: tables can overlap, their costs add up or multiply, and a
thousand copies of a costly file compress to nothing. Work is counted and not timed, so the same
input always gets the same answer.
"""

from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError

# A unit is about one byte that stays in memory, or ten nanoseconds.

# Reading. Each is the cost of one such thing.
MEMBER = 3000  # A file in an archive.
CHARACTER = 4  # In a path or in metadata, of which several copies are kept.
FILE = 25_000  # An ELF file.
RECORD = 1500  # A header or an entry that pyelftools parses.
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
