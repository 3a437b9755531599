"""What was read from a package's payload, as plain data for the cache."""

import hashlib
import inspect
from collections.abc import Iterable, Mapping
from dataclasses import astuple, fields
from functools import cache
from pathlib import Path
from typing import Any

from recipe_lint.model.binary import Damage, Declared, ElfFacts, GpuArch, Import, Stub, Symbols
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.source import ReadRequest
from recipe_lint.model.tree import Entry
from recipe_lint.support.about import VERSION
from recipe_lint.support.store import Store

# Raise it when an ecosystem reads the same archive into another tree.
_FORMAT = 1


@cache
def store_for(request: ReadRequest) -> Store:
    """Facts are as good as what was asked for, and as the code that read them."""
    code = {*Path(__file__).parent.glob("*.py"), Path(inspect.getfile(ElfFacts))}
    for scanner in request.elf.scanners:
        code.update(Path(inspect.getfile(scanner)).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(code))).hexdigest()
    asked = request._replace(elf=request.elf._replace(scanners=()))
    return Store("facts", repr((VERSION, _FORMAT, digest, asked)))


def encode(tree: MemoryTree) -> dict[str, Any]:
    return {
        "entries": {path: entry[:4] for path, entry in tree.entries.items()},
        "binaries": {path: _encoded(facts) for path, facts in tree.binaries.items()},
        "texts": tree.texts,
    }


class StoredFacts:
    """Most of a package's binaries are never asked for, so each is decoded when it is."""

    def __init__(self, data: dict[str, Any], moved: Mapping[str, str]) -> None:
        self._data = {
            part: {moved.get(path, path): value for path, value in by_path.items()}
            for part, by_path in data.items()
        }
        self._decoded: dict[str, ElfFacts | Damage] = {}

    def entry(self, path: str) -> Entry | None:
        row = self._data["entries"].get(path)
        return Entry(*row) if row else None

    def text(self, path: str) -> str | None:
        text: str | None = self._data["texts"].get(path)
        return text

    def binary(self, path: str) -> ElfFacts | Damage | None:
        if (data := self._data["binaries"].pop(path, None)) is not None:
            self._decoded[path] = Damage(data) if isinstance(data, str) else _decoded(data)
        return self._decoded.get(path)


def _joined(names: Iterable[str]) -> str:
    """One string is parsed far faster than a list, and no name in an ELF file holds a NUL."""
    return "".join(f"{name}\0" for name in names)


def _split(names: str) -> frozenset[str]:
    return frozenset(names.split("\0")[:-1])


def _encoded(facts: ElfFacts | Damage) -> str | dict[str, Any]:
    if isinstance(facts, Damage):
        return facts.reason
    imports, plain, versioned, defined, needed = facts.symbols
    return {field.name: getattr(facts, field.name) for field in fields(facts)} | {
        "symbols": (imports, _joined(plain), _joined(versioned), _joined(defined), needed),
        "gpu_platforms": list(facts.gpu_platforms),
        "gpu_archs": [(type(arch).__name__, astuple(arch)) for arch in facts.gpu_archs],  # type: ignore[call-overload]
        "library_names": _joined(facts.library_names),
        "telltales": _joined(facts.telltales),
        "found_symbols": {prefix: _joined(names) for prefix, names in facts.found_symbols.items()},
    }


def _decoded(data: dict[str, Any]) -> ElfFacts:
    imports, plain, versioned, defined, needed = data["symbols"]
    kinds: dict[str, Any] = {kind.__name__: kind for kind in GpuArch.__subclasses__()}
    typed: dict[str, Any] = {
        "needed": tuple(data["needed"]),
        "rpath": tuple(data["rpath"]),
        "runpath": None if data["runpath"] is None else tuple(data["runpath"]),
        "symbols": Symbols(
            tuple(map(Import._make, imports)),
            _split(plain),
            _split(versioned),
            _split(defined),
            tuple(map(tuple, needed)),
        ),
        "gpu_platforms": frozenset(data["gpu_platforms"]),
        "gpu_archs": frozenset(kinds[kind](*values) for kind, values in data["gpu_archs"]),
        "code_files": tuple(data["code_files"]),
        "stubs": tuple(map(Stub._make, data["stubs"])),
        "library_names": _split(data["library_names"]),
        "declared": tuple(Declared(tuple(names), rank) for names, rank in data["declared"]),
        "telltales": _split(data["telltales"]),
        "found_symbols": {prefix: _split(names) for prefix, names in data["found_symbols"].items()},
    }
    return ElfFacts(**data | typed)
