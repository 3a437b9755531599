"""Derivations, from a `.drv` file or from the JSON that any release of Nix prints for one."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from recipe_lint.ecosystems.nix.store import STORE_NAME
from recipe_lint.model.recipe import UNKNOWN
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError

_STARTS = ("Derive(", "DrvWithVersion(")
_JSON_START = re.compile(
    rf'\s*\{{\s*"(?:[^"]*{STORE_NAME}\.drv|derivations|version": *\d+,\s*"derivations)"'
)
# A string, a bracket or a comma. The possessive quantifiers keep it linear.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][(),]', re.S)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Derivation(NamedTuple):
    # Here and below, a store path stands without its folder, as newer Nix prints it.
    file: str
    system: str
    # Each value as the builder's shell sees it, with a list joined by spaces.
    attributes: Mapping[str, str]
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]
    # Its output has a fixed hash, so it is a download and no build.
    is_fetched: bool


class Derivations(NamedTuple):
    # Those that the file is about: the others are their inputs.
    roots: list[Derivation]
    # By its file's name, if it is at hand.
    find: Callable[[str], Derivation | None]


def is_derivation(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        head = file.read(1024)
    # json knows the encodings in which a shell may have saved it.
    text = head.decode(json.detect_encoding(head), "ignore")
    return text.startswith(_STARTS) or bool(_JSON_START.match(text))


def read_derivations(path: Path) -> Derivations:
    """The inputs of a `.drv` lie beside it. Those of JSON are in it, if it was made with -r."""
    real = path.resolve()
    at_hand = {each.file: each for each in parse_derivations(_content(real), real.name)}

    @cache
    def find(file: str) -> Derivation | None:
        if file not in at_hand and real.suffix == ".drv":
            with suppress(CheckError, OSError):
                return parse_derivations(_content(real.with_name(file)), file)[0]
        return at_hand.get(file)

    inputs = {file for each in at_hand.values() for file in each.inputs}
    roots = [each for file, each in at_hand.items() if file not in inputs]
    if not roots:
        raise CheckError("it holds no derivation that is not an input of another")
    return Derivations(roots, find)


def _content(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > limits.METADATA_BYTES:
        raise CheckError(f"it is no file within the limit of {limits.METADATA_BYTES} bytes")
    return path.read_bytes()


def parse_derivations(content: bytes, file: str) -> list[Derivation]:
    try:
        if content.startswith(tuple(each.encode() for each in _STARTS)):
            return [_from_aterm(content.decode(errors="replace"), file)]
        document = json.loads(content)
        return [_from_json(*pair) for pair in document.get("derivations", document).items()]
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        advice = "save the output of `nix derivation show -r` whole, or give the .drv file"
        raise CheckError(f"it starts as a derivation does, but is damaged; {advice}") from None


def _from_aterm(text: str, file: str) -> Derivation:
    """The format is JSON but for its round brackets and the escapes in its strings."""
    parts, position = [], text.index("(")
    while token := _TOKEN.match(text, position):
        position = token.end()
        string = re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), token[0][1:-1], flags=re.S)
        parts.append(
            json.dumps(string) if token[0][1:] else {"(": "[", ")": "]"}.get(token[0], token[0])
        )
    outputs, inputs, _, system, _, _, variables = json.loads("".join(parts))[-7:]
    written = {
        "outputs": {name: {"path": path, "hash": digest} for name, path, _, digest in outputs},
        "inputDrvs": [each[0] for each in inputs],
    }
    return _from_json(file, written | {"system": system, "env": dict(variables)})


def _from_json(file: str, written: Any) -> Derivation:
    variables = dict(written["env"])
    structured = written.get("structuredAttrs") or json.loads(variables.pop("__json", "{}"))
    attributes = dict(_flattened({**variables, **structured, **structured.get("env", {})}))
    inputs = written["inputs"]["drvs"] if "inputs" in written else written["inputDrvs"]
    outputs = written["outputs"]
    paths = (each.get("path") or attributes.get(name, "") for name, each in outputs.items())
    return Derivation(
        posixpath.basename(file),
        str(written["system"]),
        attributes,
        tuple(map(posixpath.basename, paths)),
        tuple(name for name in map(posixpath.basename, inputs) if re.fullmatch(STORE_NAME, name)),
        any(each.get("hash") for each in outputs.values()),
    )


def _flattened(attributes: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    def text(value: Any) -> str:
        if isinstance(value, list):
            return " ".join(map(text, value))
        written = "1" if value is True else "" if value is False or value is None else str(value)
        return written.replace(UNKNOWN, "")

    return (
        (name, text(value)) for name, value in attributes.items() if not isinstance(value, dict)
    )
