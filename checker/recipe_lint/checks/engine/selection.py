"""The rules to run, each bound to its check, and what they need from a payload."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from recipe_lint.checks.base import Check, all_checks
from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.ecosystems.pip.metadata import METADATA_FILES
from recipe_lint.frameworks.jax.stubs import scan_stubs
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.options import Options
from recipe_lint.model.rule import Rule
from recipe_lint.model.source import ReadRequest
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import decode_record, suggest
from recipe_lint.vendors.nvidia.fatbin import scan_fat_binaries


class BoundRule(NamedTuple):
    rule: Rule
    check: Check
    parameters: Any


def bind_rules(catalog: Catalog) -> list[BoundRule]:
    checks = all_checks()
    bound = []
    for rule in catalog.rules.values():
        if rule.check not in checks:
            where = rule.node.value["check"][1]
            raise where.error(f"there is no check '{rule.check}'; {suggest(rule.check, checks)}")
        _require_known_names(rule, catalog)
        check = checks[rule.check]
        parameters: Any = decode_record(
            check.parameters, rule.with_ or rule.node._replace(value=None)
        )
        bound.append(BoundRule(rule, check, parameters))
    return bound


def _require_known_names(rule: Rule, catalog: Catalog) -> None:
    """A misspelt name would make the rule quietly do less."""
    for name in rule.explains:
        if name not in catalog.rules:
            where = rule.node.value["explains"][1]
            raise where.error(f"there is no rule '{name}'; {suggest(name, catalog.rules)}")
    known = [framework.name for framework in catalog.frameworks]
    if (wanted := rule.when.framework) and wanted not in known:
        where = rule.node.value["when"][1].value["framework"][1]
        raise where.error(f"there is no framework '{wanted}'; {suggest(wanted, known)}")


def select_rules(catalog: Catalog, options: Options) -> list[BoundRule]:
    selected = {catalog.rule(name).id for name in options.select} or set(catalog.rules)
    selected -= {catalog.rule(name).id for name in options.ignore}
    if not selected:
        raise CheckError("nothing to check: every selected rule is ignored")
    return [bound for bound in bind_rules(catalog) if bound.rule.id in selected]


def read_request(rules: Iterable[BoundRule], catalog: Catalog, quick: bool) -> ReadRequest:
    """All that the rules need from a payload, so that it is passed over once."""
    queries = [
        q for bound in rules if bound.check.symbols for q in bound.check.symbols(bound.parameters)
    ]
    openers = [pattern for opens in catalog.opens if opens.mentions for pattern in opens.by]
    texts = [
        f"*/{pattern}"
        for framework in catalog.frameworks
        for pattern in (*framework.texts, *(p.script for p in framework.preloads if p.script))
    ]
    elf = ElfRequest(
        True,
        tuple(openers),
        tuple(dict.fromkeys(queries)),
        (scan_fat_binaries, scan_stubs),
        ("cuda",),
    )
    return ReadRequest(elf, (*METADATA_FILES[:2], *texts), quick)
