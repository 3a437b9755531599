"""The published builds that one run is to check."""

import re
from typing import NamedTuple

from recipe_lint.ecosystems.conda.channels.index import ChannelSpec, Record, find_builds
from recipe_lint.ecosystems.conda.channels.settings import load_settings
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


def builds_of(spec: str, shard: Shard) -> list[Record]:
    """Oldest first. They are dealt out in turn, so that no shard gets all the large ones."""
    builds = find_builds(ChannelSpec.parse(spec), load_settings())
    if not builds:
        raise CheckError(f"nothing to check: the channel has no build that matches {spec}")
    if shard.number > len(builds):
        raise CheckError(
            f"nothing to check: shard {shard} is empty, with {plural(len(builds), 'build')} in all"
        )
    return builds[shard.number - 1 :: shard.total]
