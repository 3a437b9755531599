"""What an expression in Python source may stand for, as far as paths of libraries go."""

import ast
import posixpath
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

# In a string: a part that only a run would tell. A `*` is a real pattern, as of os.listdir.
UNKNOWN = "\0"
_MOST_ALTERNATIVES, _LONGEST_STRING = 64, 1024
_PLACEHOLDER = re.compile(r"%[sd]|\{\w*\}")
_UNCHANGED = (
    *("abspath", "realpath", "normpath", "expanduser", "fspath", "resolve", "absolute"),
    *("as_posix", "str", "list", "tuple", "sorted", "reversed"),
)


class Dotted(NamedTuple):
    """A module, or something in one that is not followed, such as `os.path.join`."""

    name: str


@dataclass(eq=False)
class Items:
    """A list, tuple or set."""

    members: "Value"


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef
    scope: "Scope"
    # Its first parameter is `self`.
    is_method: bool = False


# The alternatives. Paths count as strings.
Value = tuple[str | Dotted | Items | Function, ...]
Scope = ChainMap[str, Value]
ANYTHING: Value = (UNKNOWN,)


def either(values: Iterable[Value]) -> Value:
    return tuple(islice(dict.fromkeys(x for value in values for x in value), _MOST_ALTERNATIVES))


def strings(value: Value) -> Iterator[str]:
    return (each if isinstance(each, str) else UNKNOWN for each in value)


def size_of(each: str | Dotted | Items | Function) -> int:
    return len(each.name) if isinstance(each, Dotted) else len(each) if isinstance(each, str) else 0


def members(value: Value) -> Value:
    """What a loop over it, or an index into it, gives."""
    return either(each.members if isinstance(each, Items) else ANYTHING for each in value)


def combined(combine: Callable[..., str], *values: Value) -> Value:
    choices = islice(product(*map(strings, values)), _MOST_ALTERNATIVES)
    results = (combine(*choice) for choice in choices)
    return either((each if len(each) < _LONGEST_STRING else UNKNOWN,) for each in results)


def concatenated(*values: Value) -> Value:
    if any(isinstance(each, Items) for value in values for each in value):
        return (Items(either(map(members, values))),)
    return combined(lambda *parts: "".join(parts), *values)


def joined(*values: Value) -> Value:
    return combined(posixpath.join, *values) if values else ANYTHING


def parents(value: Value) -> Value:
    return combined(lambda path: UNKNOWN if UNKNOWN in path else posixpath.dirname(path), value)


def formatted(template: Value, arguments: Sequence[Value]) -> Value:
    """For `%` and `format`. Of several arguments, which goes where is not followed."""
    only = arguments[0] if len(arguments) == 1 else ANYTHING
    return combined(lambda text, part: _PLACEHOLDER.sub(lambda _: part, text, 8), template, only)


def result_of(name: str, receiver: Value | None, arguments: Sequence[Value]) -> Value:
    """Of a function of the standard library, by its last name. A method has a `receiver`."""
    operands = [*([receiver] if receiver is not None else ()), *arguments]
    if name in ("Path", "joinpath") or (name == "join" and receiver is None):
        return joined(*operands)
    if name == "find_library":
        return ()  # It looks only among the machine's libraries.
    if not operands:
        return ANYTHING
    match name:
        case "dirname":
            return parents(operands[0])
        case "with_name":
            return joined(parents(operands[0]), *operands[1:])
        case "format":
            return formatted(operands[0], operands[1:])
        case "listdir":
            return (Items(("*",)),)
        case "iterdir":
            return (Items(joined(operands[0], ("*",))),)
        case "glob" | "iglob":
            return (Items(joined(*operands[: 1 + (receiver is not None)])),)
        case "append" | "insert" | "add" | "extend":
            added = members(operands[-1]) if name == "extend" else operands[-1]
            for items in (each for each in operands[0] if isinstance(each, Items)):
                items.members = either([items.members, added])
    return operands[0] if name in _UNCHANGED else ANYTHING
