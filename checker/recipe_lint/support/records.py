"""YAML nodes into typed records. A record's annotations are its schema."""

import re
import types
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from functools import cache
from typing import Any, Literal, NamedTuple, NewType, TypeVar, Union, cast, get_args, get_origin

from recipe_lint.support.errors import CheckError
from recipe_lint.support.versions import Versions, parse_versions
from recipe_lint.support.yaml_nodes import Node

T = TypeVar("T")

# Text that must compile as a regular expression.
Regex = NewType("Regex", str)

# For types that would be a `Literal`, if their words were known before the registries are read.
LATE_CHOICES: dict[object, Collection[str]] = {}

# Stored rule files may have these keys, which say what now always holds.
_RETIRED_KEYS = ("added-later",)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Located(NamedTuple):
    """Text that can only be judged later, with its place for the error message."""

    text: str
    node: Node

    def parse(self, parser: Callable[[str], T]) -> T:
        try:
            return parser(self.text)
        except CheckError as error:
            raise self.node.error(str(error)) from None


def require_format(node: Node, supported: int) -> None:
    """Judged before the other keys, which a later format may have changed."""
    if not isinstance(node.value, dict | None):
        return
    _, value = (node.value or {}).get("format", (None, None))
    if value is None:
        raise node.error(f"'format' is missing; start the file with `format: {supported}`")
    if value.value != str(supported):
        raise value.error(f"this version of recipe-lint reads format {supported} only")


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest valid name, or all of them."""
    from difflib import get_close_matches

    names = sorted(known)
    nearest = get_close_matches(name.lower(), names, 1, 0.5 if len(names) <= 12 else 0)
    return f"did you mean '{nearest[0]}'?" if nearest else f"use one of: {', '.join(names)}"


def choices_of(kind: Any) -> Collection[str]:
    """The words that a value of this type may be, if it is limited to some."""
    return get_args(kind) if get_origin(kind) is Literal else LATE_CHOICES.get(kind, ())


def yaml_key(field: str) -> str:
    return field.rstrip("_").replace("_", "-")


def decode_record(kind: type[T], node: Node) -> T:
    """`kind` is a NamedTuple. One with a field `node` gets the node that it was read from."""
    record: Any = kind
    if not isinstance(node.value, dict | None):
        raise node.error("expected keys with values")
    fields = _fields_by_key(record)
    values: dict[str, Any] = {"node": node} if "node" in record._fields else {}
    for key, (key_node, value) in (node.value or {}).items():
        if key not in fields and key not in _RETIRED_KEYS:
            raise key_node.error(f"unknown key '{key}'; {suggest(key, fields)}")
        if key in fields and value.value is not None:
            values[fields[key]] = _decode(record.__annotations__[fields[key]], value)
    for key, name in fields.items():
        if name not in values and name not in record._field_defaults:
            raise node.error(f"'{key}' is missing")
    return cast(T, record(**values))


@cache
def _fields_by_key(record: Any) -> dict[str, str]:
    return {yaml_key(name): name for name in record._fields if name != "node"}


def _decode(kind: Any, node: Node) -> Any:
    if kind is str and isinstance(node.value, str):
        return node.value  # Most values are, and every run decodes thousands.
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Node:
        return node
    if origin in (types.UnionType, Union):
        # `X | None`, or text where a mapping is also allowed.
        is_text = str in arguments and isinstance(node.value, str)
        return _decode(str if is_text else arguments[0], node)
    if origin is tuple:
        items = node.value if isinstance(node.value, list) else [node]
        return tuple(_decode(arguments[0], item) for item in items)
    if origin is Mapping:
        if not isinstance(node.value, dict):
            raise node.error("expected keys with values")
        pairs = node.value.values()
        return {_decode(arguments[0], key): _decode(arguments[1], value) for key, value in pairs}
    if hasattr(kind, "_fields") and kind is not Located:
        return decode_record(kind, node)
    if not isinstance(node.value, str):
        raise node.error("expected a single value")
    return _scalar(kind, node.value, node)


def _scalar(kind: Any, text: str, node: Node) -> Any:
    if allowed := choices_of(kind):
        if text.lower() not in allowed:
            raise node.error(f"'{text}' is not valid here; {suggest(text, allowed)}")
        return text.lower()
    if kind is Located:
        return Located(text, node)
    if kind is Versions:
        Located(text, node).parse(parse_versions)
    if kind is date:
        try:
            return date.fromisoformat(text)
        except ValueError:
            raise node.error(f"expected a date such as 2031-12-31, not '{text}'") from None
    if kind is bool:
        if text.lower() not in _BOOLEANS:
            raise node.error(f"expected true or false, not '{text}'")
        return _BOOLEANS[text.lower()]
    if kind is int:
        if not re.fullmatch(r"[0-9]{1,18}", text):
            raise node.error(f"expected a whole number, not '{text}'")
        return int(text)
    if kind is Regex:
        try:
            re.compile(text)
        except (re.error, RecursionError, OverflowError, ValueError) as error:
            raise node.error(f"this is not a valid regular expression: {error}") from None
    return text
