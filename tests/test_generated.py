"""The rule reference and the JSON Schemas say what the code and the rules say."""

import inspect
import json

import jsonschema
import pytest
import yaml

from fixtures.documented import ROOT, example
from recipe_lint.checks.engine.selection import bind_rules, load_catalog
from tools.generate import generated_files
from tools.schemas import configuration_schema, rule_file_schema


def errors(schema, text):
    document = json.loads(json.dumps(yaml.safe_load(text), default=str))
    return [each.message for each in jsonschema.Draft202012Validator(schema).iter_errors(document)]


@pytest.mark.parametrize("schema", [rule_file_schema, configuration_schema])
def test_the_schemas_are_valid(schema):
    jsonschema.Draft202012Validator.check_schema(schema())


def test_generated_files_are_current():
    stale = [name for name, text in generated_files().items() if (ROOT / name).read_text() != text]
    assert not stale, "run `python -m tools.generate`"


def test_every_built_in_rule_file_fits_the_schema():
    schema = rule_file_schema()
    found = {path.name: errors(schema, path.read_text()) for path in ROOT.glob("rules/**/*.yaml")}
    assert "jax.yaml" in found and not any(found.values()), found


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("severity: error", "severity: fatal"), ("leftovers:", "leftover:"), ("format: 1", "")],
)
def test_a_wrong_rule_file_does_not(right, wrong):
    assert errors(rule_file_schema(), (ROOT / "rules/jax.yaml").read_text().replace(right, wrong))


def test_the_documented_configuration_fits_the_schema():
    text = example("configuration", "waivers:")
    assert errors(configuration_schema(), text) == []
    for right, wrong in [("reason:", "why:"), ("format: 1", "format: 2"), (": error", ": loud")]:
        assert errors(configuration_schema(), text.replace(right, wrong))


def test_a_search_for_a_rules_id_finds_its_module_and_a_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    for bound in bind_rules(load_catalog()):
        assert f"`{bound.rule.id}`" in inspect.getmodule(bound.check.function).__doc__
        assert f'"{bound.rule.id}"' in tests
