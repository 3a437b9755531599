"""The command line and the configuration file together. Where they conflict, the command wins."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from recipe_lint.checks.base import all_checks
from recipe_lint.checks.engine import configuration
from recipe_lint.checks.engine.baseline import Baseline
from recipe_lint.checks.engine.configuration import Configuration, Expectation, Waiver
from recipe_lint.checks.engine.selection import BoundRule, load_catalog, select_rules
from recipe_lint.checks.engine.waivers import Waivers
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.options import Options, parse_glibc, split_words
from recipe_lint.model.package import Package
from recipe_lint.model.rule import Demand, Rule, Severity
from recipe_lint.support.errors import log
from recipe_lint.support.records import Located
from recipe_lint.vendors.interface import parse_driver, parse_expectation, parse_gpu_arch


class _Expected(NamedTuple):
    written: Expectation
    expect: str | None
    gpu_archs: tuple[GpuArch, ...]
    driver: int | None
    glibc: str | None


class Setup:
    def __init__(
        self, options: Options, checked: Sequence[Path] | None, recipes: Sequence[Path] = ()
    ) -> None:
        """`checked` and `recipes` are as for `discover`."""
        self.discovery = configuration.discover(options, checked, recipes)
        file = self.discovery.file
        log.debug("configuration: %s", file or "none")
        written = (
            configuration.read_configuration(file) if file else Configuration(configuration.FORMAT)
        )
        rule_files = (*map(_rule_file, written.rules), *options.rules)
        self.catalog = load_catalog(rule_files)
        selected, ignored = self._ids(written.select), self._ids(written.ignore)
        self.options = replace(
            options,
            rules=rule_files,
            select=tuple(self.catalog.rule(name).id for name in options.select) or selected,
            ignore=options.ignore + (() if options.select else ignored),
            fail_on=options.fail_on or written.fail_on,
        )
        self._severities = {
            name.parse(self.catalog.rule).id: level for name, level in written.severities.items()
        }
        self.expectations = written.expectations
        self._expected = [_expected(each) for each in written.expectations]
        self.rules = self.rules_for(self.options)
        waivers = dict(enumerate(map(self._waiver, written.waivers)))
        self.waivers = Waivers(waivers, datetime.now(UTC).date())
        self.baseline = Baseline(options.baseline)

    def rules_for(self, options: Options) -> list[BoundRule]:
        rules = select_rules(self.catalog, options)
        return [bound._replace(severity=self.severity_of(bound.rule)) for bound in rules]

    def options_for(self, packages: Sequence[Package], exempt: Collection[Demand] = ()) -> Options:
        """With what is expected of these packages. `exempt` lifts no entry that names one."""
        options, names = self.options, [package.name for package in packages]
        entries = [each for each in self._expected if configuration.covers(each.written, names)]
        by_name = [each for each in entries if each.written.package]
        # The first entry that sets each key counts, and the command line adds to that.
        expects = [each.expect for each in (by_name if "expect" in exempt else entries)]
        archs = [each.gpu_archs for each in (by_name if "gpu-arch" in exempt else entries)]
        written, given = next(filter(None, expects), None), options.expect
        is_narrower = given and Options(expect=written).expected_platform == given
        given_archs = () if "gpu-arch" in exempt else options.gpu_archs
        return replace(
            options,
            expect=written if is_narrower or not given or "expect" in exempt else given,
            gpu_archs=tuple(dict.fromkeys((*given_archs, *next(filter(None, archs), ())))),
            driver=options.driver or next(filter(None, (each.driver for each in entries)), None),
            glibc=options.glibc or next(filter(None, (each.glibc for each in entries)), None),
            require_gpu=options.require_gpu and "require-gpu" not in exempt,
        )

    def severity_of(self, rule: Rule) -> Severity | None:
        """The configured one. It cannot soften what the command line demands."""
        level = self._severities.get(rule.id)
        return None if level != "error" and self.options.demands.keys() & rule.decides else level

    def with_severity(self, rule: Rule) -> Rule:
        return rule._replace(severity=self.severity_of(rule) or rule.severity)

    def _ids(self, names: Iterable[Located]) -> tuple[str, ...]:
        return tuple(name.parse(self.catalog.rule).id for name in _words(names))

    def _waiver(self, waiver: Waiver) -> Waiver:
        rule = waiver.rule.parse(self.catalog.rule)
        if all_checks()[rule.check].reads == "configuration":
            raise waiver.rule.node.error(f"{rule.id} cannot be waived; list it under `ignore`")
        if not (reason := " ".join(waiver.reason.split())):
            raise waiver.node.error("a waiver needs a reason")
        return waiver._replace(rule=waiver.rule._replace(text=rule.id), reason=reason)


def _words(items: Iterable[Located]) -> list[Located]:
    """`a, b` without brackets is a list too, as it is on the command line."""
    return [item._replace(text=word) for item in items for word in split_words(item.text)]


def _rule_file(name: Located) -> Path:
    path = Path(name.node.file).parent / os.path.expanduser(name.text)
    if not os.path.exists(path):
        raise name.node.error(f"there is no rule file or folder {path}")
    return path


def _expected(written: Expectation) -> _Expected:
    expect = written.expect.parse(parse_expectation) if written.expect else None
    archs = tuple(arch.parse(parse_gpu_arch) for arch in _words(written.gpu_arch))
    driver = written.driver.parse(parse_driver) if written.driver else None
    glibc = written.glibc.parse(parse_glibc) if written.glibc else None
    return _Expected(written, expect, archs, driver, glibc)
