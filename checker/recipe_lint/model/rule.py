"""A rule as its YAML states it. docs/writing-rules.md describes each key."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from recipe_lint.model.package import Ecosystem
from recipe_lint.support.records import Regex
from recipe_lint.support.yaml_nodes import Node

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

Fix = Mapping[Literal["conda", "pip", "nix", "any"], str] | str


class When(NamedTuple):
    """Every condition that is given must hold."""

    framework: str | None = None
    # Shell patterns. One of the subject's packages must match, in a version within `versions`.
    packages: tuple[str, ...] = ()
    versions: str = ""
    cuda: bool | None = None
    ecosystems: tuple[Ecosystem, ...] = ()


class Case(NamedTuple):
    """Other words or another severity for one way in which a check can fail."""

    message: str | None = None
    fix: Fix | None = None
    severity: Severity | None = None
    recipe_line: tuple[Regex, ...] = ()


class Rule(NamedTuple):
    node: Node
    id: str
    severity: Severity
    summary: str
    check: str
    message: str
    fix: Fix
    explanation: str = ""
    when: When = When()
    with_: Node | None = None
    cases: Mapping[str, Case] = {}
    # Patterns for the recipe line to change, best first.
    recipe_line: tuple[Regex, ...] = ()
    # Rules whose findings about the same thing are consequences of this one's.
    explains: tuple[str, ...] = ()
    # Former ids.
    aliases: tuple[str, ...] = ()
