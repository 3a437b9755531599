"""Binding symbols as RTLD_NOW does, which is how Python loads its extensions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.linking.loader import Load, Loaded
from recipe_lint.model.binary import Import
from recipe_lint.support.text import words_in

_PYTHON_API = ("Py", "_Py")


class Unbound(NamedTuple):
    """What one object needs and its scope does not define."""

    importer: str
    symbols: tuple[Import, ...]
    # (library name, version)
    versions: tuple[tuple[str, str], ...]
    # Unversioned symbols that an object whose symbols are not known may define.
    undecided: tuple[Import, ...]


def is_python_api(symbol: Import) -> bool:
    return symbol.name.startswith(_PYTHON_API)


class Binder:
    """Remembers who defined an object's symbols, since most objects are in many processes."""

    def __init__(self) -> None:
        self._definers: dict[str, set[str]] = {}

    def bind(self, load: Load) -> Iterator[Unbound]:
        paths = {item.path for item in load.scope}
        opaque = [item for item in load.scope if item.facts is None]
        for item in load.added:
            if item.facts is None:
                continue
            versions = tuple(_missing_versions(item))
            symbols: list[Import] = []
            undecided: list[Import] = []
            if not (item.path in self._definers and self._definers[item.path] <= paths):
                symbols, undecided = self._bind_object(item, load.scope, opaque)
            reported = set(versions)
            symbols = [s for s in symbols if (s.library, s.version) not in reported]
            if symbols or versions or undecided:
                yield Unbound(item.path, tuple(symbols), versions, tuple(undecided))

    def _bind_object(
        self, item: Loaded, scope: list[Loaded], opaque: list[Loaded]
    ) -> tuple[list[Import], list[Import]]:
        """`opaque` are the objects of the scope whose symbols are not known."""
        assert item.facts
        imports = item.facts.symbols.imports
        # A library that is known by name alone may define any unversioned symbol.
        is_open = any(other.path and not other.system for other in opaque)
        # Nor are the versioned symbols of such a library known. The system's are judged by their
        # version, against the declared floor.
        unread = {name for name, other in item.dependencies.items() if other and not other.facts}
        wanted = {
            str(symbol): symbol
            for symbol in imports
            if symbol.library not in unread and (symbol.version or not is_open)
        }
        names = {symbol.name for symbol in wanted.values()}
        spellings, definers = set(wanted), set()
        for other in scope:
            if not spellings:
                break
            if other.facts:
                plain = names & other.facts.symbols.plain
                versioned = spellings & other.facts.symbols.versioned
                if plain or versioned:
                    definers.add(other.path)
                    names -= plain
                    spellings -= versioned | plain
        missing: list[Import] = []
        undecided: list[Import] = []
        left = [wanted[each] for each in sorted(spellings) if wanted[each].name in names]
        if is_open:
            return left, []
        for symbol in left:
            answers = self._ask_unread(symbol, opaque)
            if definer := next((other for other, answer in answers.items() if answer), None):
                definers.add(definer.path)
            else:
                (undecided if None in answers.values() else missing).append(symbol)
        if not missing and not undecided:
            self._definers[item.path] = definers
        return missing, undecided

    def _ask_unread(self, symbol: Import, unread: list[Loaded]) -> dict[Loaded, bool | None]:
        """Whether each of these objects defines the symbol; None where nothing tells."""
        return {other: _defines(other, symbol) for other in unread if not symbol.version}


def _defines(item: Loaded, symbol: Import) -> bool | None:
    if not item.system:
        return None if is_python_api(symbol) else False  # An assumed program.
    if item.system.symbols_file:
        return symbol.name in words_in(item.system.symbols_file)
    return bool(re.match(item.system.symbols, symbol.name)) if item.system.symbols else None


def _missing_versions(item: Loaded) -> Iterator[tuple[str, str]]:
    assert item.facts
    for name, version in item.facts.symbols.needed_versions:
        library = item.dependencies.get(name)
        # A library with no versions at all earns only a warning from the loader.
        defined = library.facts.symbols.defined_versions if library and library.facts else None
        if defined and version not in defined:
            yield name, version
