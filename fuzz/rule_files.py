"""YAML, the records that are decoded from it, and the binding of rules to their checks."""

import warnings

import yaml

from recipe_lint.checks.engine.selection import (
    bind_rules,
    builtin_folder,
    decode_rule_file,
    read_request,
)
from recipe_lint.model.catalog import Catalog
from recipe_lint.support.yaml_nodes import parse_yaml


def seeds() -> list[bytes]:
    """Each built-in rule, and the start of each table, as a file of its own."""
    files = [b"format: 1\ngpu-packages: &names [a, 'b*']\ninert-files: *names\n"]
    for path in sorted(builtin_folder().rglob("*.yaml")):
        for key, value in yaml.safe_load(path.read_bytes()).items():
            if key == "rules":
                parts = [[_by_itself(rule)] for rule in value]
            elif key == "variants":
                files += map(_with_its_rule, value)
                continue
            elif isinstance(value, dict):
                parts = [dict(list(value.items())[:3])]
            else:
                parts = [value[:2]] if isinstance(value, list) else []
            files += [yaml.safe_dump({"format": 1, key: part}).encode() for part in parts]
    return files


def _by_itself(rule: dict) -> dict:
    """Without its prose, and without the names of what other files define."""
    when = rule.get("when", {}) | {"framework": None}
    return rule | {"explanation": "Why.", "explains": [rule["id"]], "when": when, "doctor": None}


def _with_its_rule(variant: dict) -> bytes:
    rules = yaml.safe_load((builtin_folder() / "host.yaml").read_bytes())["rules"]
    rule = _by_itself(rules[0])
    own = variant | {"rule": rule["id"], "when": {"platform": "rocm"}, "doctor": None}
    own["with"] = own.get("with") if "check" in own else None
    return yaml.safe_dump({"format": 1, "rules": [rule], "variants": [own]}).encode()


def parse(data: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):  # `re` warns of odd but valid patterns.
        catalog = Catalog([decode_rule_file(parse_yaml(data, "fuzz.yaml"))])
        read_request(bind_rules(catalog), catalog, False)
    catalog.framework_of("jaxlib")
    catalog.gpu_library("libcufft.so.11")
    catalog.providers_of("lib/libcufft.so", 12)
