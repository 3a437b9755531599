"""What a scanner is given. Vendors and frameworks add scanners, to read their own marks."""

from collections.abc import Callable, Sequence

from recipe_lint.binaries.image import Image
from recipe_lint.binaries.search import Symbol, find_symbols
from recipe_lint.model.binary import Scan


class ScannedFile:
    """An ELF file whose standard tables have been read."""

    def __init__(self, image: Image, in_full: bool, other_prefixes: Sequence[str]) -> None:
        self.image = image
        # False for a dependency's file, where a scanner should skip whatever is slow to read.
        self.in_full = in_full
        self._pending = list(other_prefixes)
        self._symbols: dict[str, list[Symbol]] = {}

    def defined_symbols(self, prefix: str) -> list[Symbol]:
        """The symbols of `.symtab`, local ones too, whose names start with `prefix`."""
        if prefix not in self._symbols:
            # The table may be 100 MB, so one pass also finds the prefixes that will be asked later.
            prefixes, self._pending = list(dict.fromkeys([prefix, *self._pending])), []
            found = find_symbols(self.image, prefixes)
            self._symbols |= {p: [s for s in found if s.name.startswith(p)] for p in prefixes}
        return self._symbols[prefix]


Scanner = Callable[[ScannedFile], Scan]
