"""YAML as a tree of text with line numbers. No tag is run, and no scalar is guessed at."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError, describe

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEEPEST = 32
_MOST_NODES = 200_000
_CAUSES = (
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"^```", "remove the Markdown fence"),
    (r"[:-]\xa0", "there is a no-break space here or on the line before; type a plain one"),
    (r"(: |- |\[|, )\*[^\w\n]", "put a pattern that starts with * in quotes"),
)


class Node(NamedTuple):
    """`value` is text, None, a list of nodes, or a dict from key to (key node, value node)."""

    value: Any
    file: str
    line: int

    def error(self, message: str) -> CheckError:
        return CheckError(f"{self.file}:{self.line}: {message}")


def read_yaml(path: Path) -> Node:
    return parse_yaml(yaml_bytes(path), str(path))


def yaml_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.TEXT_BYTES + 1)
    except OSError as error:
        raise CheckError(describe(error)) from None
    if len(content) > limits.TEXT_BYTES:
        raise CheckError(f"{path} is larger than the limit of {limits.TEXT_BYTES} bytes")
    return content


def parse_yaml(
    content: bytes, file: str, numbers: Sequence[int] = (), last_key_wins: bool = False
) -> Node:
    """For the result of a template, `numbers` says where each of its lines is written."""
    composer = _Composer(yaml.parse(content, _Loader), file, numbers, last_key_wins)
    try:
        return composer.document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = _likely_cause(content, line) or error.problem
        raise composer.at(line).error(f"this is not valid YAML: {problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise CheckError(f"{file}: this is not UTF-8 or UTF-16 text") from None


def plain(node: Node) -> Any:
    """As text, lists and dicts, with YAML's `<<` merged in."""
    if isinstance(node.value, list):
        return list(map(plain, node.value))
    if not isinstance(node.value, dict):
        return node.value
    values = {key: plain(value) for key, (_, value) in node.value.items()}
    merged = values.pop("<<", None)
    return merged | values if isinstance(merged, dict) else values


def _likely_cause(content: bytes, line: int) -> str | None:
    """The parser's own words seldom name a character that cannot be seen."""
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    lines = content.decode(encoding, "replace").split("\n")
    # A key without its space is noticed only on the next line.
    nearby = "\n".join(lines[max(line - 2, 0) : line])
    return next((cause for pattern, cause in _CAUSES if re.search(pattern, nearby, re.M)), None)


class _Composer:
    def __init__(
        self, events: Iterator[Any], file: str, numbers: Sequence[int], last_key_wins: bool
    ) -> None:
        self._numbers, self._last_key_wins = numbers, last_key_wins
        self._events = events
        self._file = file
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._count = 0

    def at(self, line: int, value: Any = None) -> Node:
        numbers = self._numbers
        return Node(value, self._file, numbers[min(line, len(numbers)) - 1] if numbers else line)

    def document(self) -> Node:
        root = Node(None, self._file, 1)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if root.value is not None and node.value is not None:
                    raise node.error("there is more than one YAML document")
                root = root if node.value is None else node
        return root

    def _node(self, event: Any, depth: int) -> Node:
        line, before = event.start_mark.line + 1, self._count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self.at(line).error(
                    f"*{event.anchor} names no anchor; put a pattern in quotes"
                )
            node, size = self._anchors[event.anchor]
            self._spend(size, line)
            return node
        if event.tag:
            raise self.at(line).error(f"YAML tags such as {event.tag} are not allowed")
        if depth > _DEEPEST:
            raise self.at(line).error("this is nested too deeply")
        self._spend(1, line)
        node = self.at(line, self._value(event, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = node, self._count - before
        return node

    def _spend(self, nodes: int, line: int) -> None:
        self._count += nodes
        if self._count > _MOST_NODES:
            raise self.at(line).error(f"this expands to more than {_MOST_NODES} values")

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and event.value in ("", "~", "null")
            return None if is_null else event.value
        items = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            items.append(self._node(child, depth))
        if isinstance(event, yaml.SequenceStartEvent):
            return items
        mapping: dict[str, tuple[Node, Node]] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key.value, str):
                raise key.error("a key must be text")
            if key.value in mapping and not self._last_key_wins:
                raise key.error(f"'{key.value}' is given twice")
            mapping[key.value] = key, value
        return mapping
