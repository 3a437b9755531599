"""Sets of symbol names. As strings, those of TensorFlow's million exports take 550 MB."""

from array import array
from collections.abc import Iterable, Iterator, Set
from itertools import chain, islice

from recipe_lint.support.compression import zstd
from recipe_lint.support.text import decode

# Up to this many are kept as they are, which is several times faster to search.
_MOST_UNPACKED = 65_536
_BUCKETS = _NAMES_PER_BLOCK = 16_384


def name_set(names: Iterable[str]) -> Set[str]:
    """No name may hold a NUL."""
    rest = iter(names)
    first = list(islice(rest, _MOST_UNPACKED))
    if len(first) < _MOST_UNPACKED:
        return frozenset(first)
    return _PackedNames(chain(first, rest))


class _PackedNames(Set[str]):
    """Finds a name by its 64-bit hash, and lists the names from compressed text.

    Python keys its hashes anew in each program, so a false match has a chance of 1 in 10^13, and
    the set is only valid in this process and its forks.
    """

    def __init__(self, names: Iterator[str]) -> None:
        self._hashes = [array("q") for _ in range(_BUCKETS)]
        self._blocks: list[bytes] = []
        while block := list(islice(names, _NAMES_PER_BLOCK)):
            for each in map(hash, block):
                self._hashes[each % _BUCKETS].append(each)
            self._blocks.append(zstd.compress("\0".join(block).encode(errors="surrogateescape"), 1))

    def __contains__(self, name: object) -> bool:
        return (each := hash(name)) in self._hashes[each % _BUCKETS]

    def __iter__(self) -> Iterator[str]:
        """A name that was given twice comes twice."""
        for block in self._blocks:
            yield from decode(zstd.decompress(block)).split("\0")

    def __len__(self) -> int:
        return sum(len(set(bucket)) for bucket in self._hashes)

    # `Set` makes the results of `&` and `|` with this.
    _from_iterable = frozenset
