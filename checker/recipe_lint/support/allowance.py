"""Bounds on the work that one target may cause.

Limits on single tables are not enough: tables can overlap, their costs add up or multiply, and a
thousand copies of a costly file compress to nothing. Work is counted and not timed, so the same
input always gets the same answer.
"""

from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError

# A unit is about one byte that stays in memory, or ten nanoseconds.

# Reading.
MEMBER = 3000
# Of a path, or of metadata: several records keep a copy.
CHARACTER = 4
FILE = 25_000
RECORD = 3000
LIBRARY = 12_000
IMPORT = 600
PLACE = 200
MATCH = 600
READ = 200
NAME = 100
ROW = 60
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
