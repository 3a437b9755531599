"""The published builds that one run is to check."""

import re
from typing import NamedTuple

from recipe_lint.ecosystems.interface import Build, Ecosystem, ecosystems
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import plural


class Shard(NamedTuple):
    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise CheckError(f"--shard takes I/N with I from 1 to N, such as 2/4, not '{text}'")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def builds_of(spec: str, shard: Shard) -> tuple[Ecosystem, list[Build]]:
    """Oldest first. They are dealt out in turn, so that no shard gets all the large ones."""
    for ecosystem in ecosystems().values():
        if not (builds := ecosystem.find_builds(spec)):
            continue
        if shard.number > len(builds):
            in_all = plural(len(builds), "build")
            raise CheckError(f"nothing to check: shard {shard} is empty, with {in_all} in all")
        return ecosystem, builds[shard.number - 1 :: shard.total]
    raise CheckError(f"nothing to check: the channel has no build that matches {spec}")
