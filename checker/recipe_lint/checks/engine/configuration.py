"""`recipe-lint.yaml` as it is written. docs/configuration.md describes each key."""

from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

from recipe_lint.model.rule import Severity
from recipe_lint.support.records import Located, decode_record, require_format
from recipe_lint.support.text import matches
from recipe_lint.support.yaml_nodes import Node, read_yaml

FORMAT = 1
FILE_NAMES = ("recipe-lint.yaml", "recipe-lint.yml")


class Waiver(NamedTuple):
    node: Node
    rule: Located
    reason: str
    # Shell patterns. Each list that is given must have one that matches.
    package: tuple[str, ...] = ()
    file: tuple[str, ...] = ()
    about: tuple[str, ...] = ()
    # The last day on which it holds.
    expires: date | None = None


class Expectation(NamedTuple):
    package: tuple[str, ...] = ()
    expect: Located | None = None
    gpu_arch: tuple[Located, ...] = ()


class Configuration(NamedTuple):
    format: int
    select: tuple[Located, ...] = ()
    ignore: tuple[Located, ...] = ()
    fail_on: Literal["error", "warning"] = "error"
    severities: Mapping[Located, Severity] = {}
    expectations: tuple[Expectation, ...] = ()
    # Rule files and folders of them, relative to the configuration file.
    rules: tuple[Located, ...] = ()
    waivers: tuple[Waiver, ...] = ()


def read_configuration(path: Path) -> Configuration:
    node = read_yaml(path)
    require_format(node, FORMAT)
    return decode_record(Configuration, node)


def covers(patterns: Iterable[str], names: Iterable[str]) -> bool:
    """Whether a `package` key, which may be absent, takes in one of these packages."""
    # Not `canonical`, which would break a pattern such as `lib[a-c]*`.
    spelling = str.maketrans("_.", "--")
    wanted = [pattern.lower().translate(spelling) for pattern in patterns]
    return not wanted or any(matches(name.lower().translate(spelling), wanted) for name in names)
