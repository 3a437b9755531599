"""From rule files to the rules that run, each bound to its check, and what they need read."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from recipe_lint.checks.base import Check, Context, all_checks
from recipe_lint.checks.configuration import EXPECTATIONS_CHECK, WAIVERS_CHECK
from recipe_lint.checks.engine.configuration import FILE_NAMES
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.frameworks.interface import frameworks
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.catalog import Catalog, RuleFile
from recipe_lint.model.options import Options
from recipe_lint.model.requirement import EcosystemName
from recipe_lint.model.rule import FixKey, Rule, Severity, When
from recipe_lint.model.source import ReadRequest
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.records import LATE_CHOICES, decode_record, require_format, suggest
from recipe_lint.support.registry import ROOT, folders
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within
from recipe_lint.support.yaml_nodes import Node, parse_yaml, yaml_bytes
from recipe_lint.vendors.interface import vendors

FORMAT = 1
LATE_CHOICES[EcosystemName] = list(ecosystems())
LATE_CHOICES[FixKey] = [*ecosystems(), "any"]


def builtin_folder() -> Path:
    shipped = ROOT / "builtin"
    return shipped if shipped.is_dir() else ROOT.parent.parent / "rules"


def rule_paths(extra: Sequence[Path] = ()) -> list[Path]:
    """The built-in files, any in a framework's, vendor's or ecosystem's folder, then the user's."""
    found = [
        *_files(builtin_folder()),
        *(path for folder in folders() for path in sorted(folder.glob("*.yaml"))),
        *(path for place in extra for path in _files(place)),
    ]
    return list({os.path.realpath(path): path for path in found}.values())


def load_catalog(extra: Sequence[Path] = ()) -> Catalog:
    paths = rule_paths(extra)
    log.debug("rule files: %s", ", ".join(map(str, paths)))
    return _catalog(*((yaml_bytes(path), str(path)) for path in paths))


# A process that checks many times parses and binds the same rules only once.
@lru_cache(4)
def _catalog(*files: tuple[bytes, str]) -> Catalog:
    return Catalog([_rule_file(*each) for each in files])


@lru_cache(128)
def _rule_file(content: bytes, name: str) -> RuleFile:
    return decode_rule_file(parse_yaml(content, name))


def _files(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    found = sorted(path for path in place.rglob("*") if path.suffix.lower() in (".yaml", ".yml"))
    found = [path for path in found if path.name not in FILE_NAMES]
    if not found:
        raise CheckError(f"{place} holds no rule file")
    return found


def decode_rule_file(node: Node) -> RuleFile:
    require_format(node, FORMAT)
    return decode_record(RuleFile, node)


class BoundRule(NamedTuple):
    rule: Rule
    check: Check
    parameters: Any
    # If not, it runs only for a subject of which something is demanded that it decides.
    is_selected: bool = True
    # The same rule with the check that it has for a recipe.
    before_build: "BoundRule | None" = None
    # The configured severity, which all its findings then have.
    severity: Severity | None = None


@lru_cache(4)
def bind_rules(catalog: Catalog) -> Sequence[BoundRule]:
    for probe in filter(None, (framework.probe for framework in catalog.frameworks)):
        _require_known("probe", probe.text, frameworks(), probe.node)
    for variant in catalog.variants:
        _require_known("rule", variant.rule, catalog.rules, variant.node, "rule")
        _checked(variant.applied_to(catalog.rules[variant.rule]), catalog)
    return [_checked(rule, catalog) for rule in catalog.rules.values()]


def _checked(rule: Rule, catalog: Catalog) -> BoundRule:
    _require_known_names(rule, catalog)
    return _bind(rule, rule.check, rule.with_)._replace(before_build=_bind_before_build(rule))


def for_subject(bound: BoundRule, context: Context) -> BoundRule:
    """With each variant that fits the subject, in the order of the rule files."""
    rule = bound.rule
    for variant in context.catalog.variants:
        if variant.rule == rule.id and applies(variant.when, context.subject):
            rule = variant.applied_to(rule)
    if rule is bound.rule:
        return bound
    varied = _checked(rule, context.catalog)
    varied = _under_doctor(varied) if context.options.doctor else varied
    return varied._replace(is_selected=bound.is_selected, severity=bound.severity)


def applies(when: When, subject: Subject) -> bool:
    named = [p for p in subject.packages if not when.packages or matches(p.key, when.packages)]
    # A demand adds the rules for GPU builds, and takes away none of those for CPU builds.
    is_gpu_build = {bool(subject.claims), bool(subject.own_claims)}
    return (
        any(within(package.version, when.versions) for package in named)
        and when.framework in (None, subject.framework and subject.framework.name)
        and when.cuda in (None, *(each and subject.gpu.is_default for each in is_gpu_build))
        and (not when.platform or subject.gpu.is_named(when.platform))
        and when.image in (None, subject.source.machine.files_of == "image")
        and when.gpu in (None, *is_gpu_build)
        and (not when.ecosystems or subject.ecosystem in when.ecosystems)
    )


def _bind_before_build(rule: Rule) -> BoundRule | None:
    if not (section := rule.before_build):
        return None
    if not section.check:
        return _bind(rule, rule.check, section.with_ or rule.with_)
    _require_known("check", section.check, all_checks(), rule.node, "before-build", "check")
    return _bind(rule, section.check, section.with_)


def _bind(rule: Rule, name: str, parameters: Node | None) -> BoundRule:
    check = all_checks()[name]
    node = parameters or rule.node._replace(value=None)
    return BoundRule(rule, check, decode_record(check.parameters, node))


def _require_known(what: str, name: str, known: Collection[str], node: Node, *keys: str) -> None:
    if name not in known:
        # A variant's node lacks the keys that it takes from its rule.
        for key in keys:
            node = node.value[key][1] if key in node.value else node
        raise node.error(f"there is no {what} '{name}'; {suggest(name, known)}")


def _require_known_names(rule: Rule, catalog: Catalog) -> None:
    """A misspelt name would make the rule quietly do less."""
    node = rule.node
    _require_known("check", rule.check, all_checks(), node, "check")
    if rule.doctor.check:
        _require_known("check", rule.doctor.check, all_checks(), node, "doctor", "check")
    for name in rule.explains:
        _require_known("rule", name, catalog.rules, node, "explains")
    for name in (*rule.doctor.absorbs, *(r for each in rule.doctor.causes for r in each.rules)):
        if not any(matches(each, [name]) for each in catalog.rules):
            _require_known("rule", name, catalog.rules, node, "doctor")
    if rule.when.platform:
        known = [each.name.lower() for each in vendors()]
        _require_known("platform", rule.when.platform.lower(), known, node, "when", "platform")
    if rule.when.framework:
        known = [framework.name for framework in catalog.frameworks]
        _require_known("framework", rule.when.framework, known, node, "when", "framework")


def select_rules(catalog: Catalog, options: Options) -> list[BoundRule]:
    ignored = {catalog.rule(name).id for name in options.ignore}
    selected = {catalog.rule(name).id for name in options.select} or set(catalog.rules)
    if selected <= ignored:
        raise CheckError("nothing to check: every selected rule is ignored")
    # No selection may leave a demand undecided, or an entry unmatched in silence.
    of_entries = (EXPECTATIONS_CHECK, WAIVERS_CHECK)
    guards = {r.id for r in catalog.rules.values() if r.decides or r.check in of_entries}
    rules = [
        bound._replace(is_selected=bound.rule.id in selected)
        for bound in bind_rules(catalog)
        if bound.rule.id in (selected | guards) - ignored
    ]
    if options.doctor:
        return [_under_doctor(bound) for bound in rules if not bound.rule.doctor.skip]
    return rules


def _under_doctor(bound: BoundRule) -> BoundRule:
    check = bound.rule.doctor.check
    return _bind(bound.rule._replace(when=When()), check, None) if check else bound


def read_request(rules: Iterable[BoundRule], catalog: Catalog, quick: bool) -> ReadRequest:
    """All that the rules need from a payload, so that it is passed over once."""
    queries = [q for b in rules if b.check.symbols for q in b.check.symbols(b.parameters)]
    texts = [
        f"*/{pattern}"
        for framework in catalog.frameworks
        for pattern in (*framework.texts, *(p.script for p in framework.preloads if p.script))
    ]
    scanners = [each.scanners for each in vendors().values()]
    scanners += [each.scanners for each in frameworks().values()]
    elf = ElfRequest(
        names_in=tuple(name for opens in catalog.opens if opens.mentions for name in opens.by),
        symbols=tuple(dict.fromkeys(queries)),
        telltales=tuple(filter(None, (each.telltale for each in catalog.gpu_libraries))),
        scanners=tuple(chain.from_iterable(scanners)),
        device_machines=tuple(m for each in vendors().values() for m in each.device_machines),
    )
    texts += ("*.dist-info/METADATA", "*.dist-info/WHEEL")
    return ReadRequest(elf, tuple(texts), quick)
