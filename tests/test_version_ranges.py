"""Ranges in rule files, and those of conda's and Python's dependencies."""

import pytest

from fixtures.cli import lint
from fixtures.packages import CondaPackage, write
from recipe_lint.ecosystems.conda.specs import parse_spec
from recipe_lint.ecosystems.pip.metadata import PythonRange

RULE = """format: 1
rules:
  - id: mine
    severity: error
    summary: s
    check: required-files
    with: {{files: {{path: absent}}}}
    message: m
    fix: f
    when: {{versions: "{}"}}
"""


def check(tmp_path, versions, version="5.0"):
    package = CondaPackage(tmp_path / "demo", version=version).extracted()
    return lint(package, "--rules", write(tmp_path / "mine.yaml", RULE.format(versions)))


@pytest.mark.parametrize(
    ("versions", "inside", "outside"),
    [
        ("!=5.0", "5.1", "5.0"),
        ("1.0|2.0", "2.0", "5.0"),
        (">= 1.2, <2 | >=6", "6.1", "5.0"),
        ("5.1", "5.1.3", "5.10"),
        ("==5.1", "5.1.0", "5.1.3"),
        ("!=5.*", "6", "5.3"),
        ("~=1.2", "1.9", "2.0"),
        (">=0.4.32,<1.0a0", "0.4.32.dev20240801", "1.0"),
    ],
)
def test_a_rule_fires_only_within_its_range(tmp_path, versions, inside, outside):
    assert check(tmp_path, versions, inside).errors == ["mine"]
    assert check(tmp_path, versions, outside).report["outcomes"]["mine"] == "not-applicable"


@pytest.mark.parametrize("versions", ["banana", ">>1", ">=1,", "1.0|", ">=1 <2", "=>1"])
def test_a_malformed_range_is_refused_with_its_line(tmp_path, versions):
    result = check(tmp_path, versions)
    assert result.code == 2 and f"mine.yaml:10: '{versions}' is not a range" in result.err


@pytest.mark.parametrize(
    ("allowed", "low", "majors"),
    [
        (parse_spec("a >=12.9,<13.0a0", "").range, (12, 9), [12]),
        (parse_spec("a 11.8.*|>=13", "").range, (11, 8), [11, 13, 14]),
        (parse_spec("a >=11,!=12.*", "").range, (11,), [11, 13, 14]),
        (parse_spec("a <0a0", "").range, (), []),
        (parse_spec("a", "").range, (), [11, 12, 13, 14]),
        (PythonRange("~=12.1"), (12, 1), [12]),
        (PythonRange("<14,>=11.2,!=12.*"), (11, 2), [11, 13]),
    ],
)
def test_the_bounds_of_a_dependency(allowed, low, majors):
    assert (allowed.low, list(filter(allowed.allows_major, range(11, 15)))) == (low, majors)
