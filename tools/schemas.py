"""JSON Schemas for editors, from the same records that the reader decodes into."""

import types
from collections.abc import Mapping
from datetime import date
from typing import Any, Union, get_args, get_origin

from recipe_lint.checks.base import all_checks
from recipe_lint.checks.engine import configuration, selection
from recipe_lint.model.catalog import RuleFile
from recipe_lint.support.records import Located, choices_of, yaml_key
from recipe_lint.support.yaml_nodes import Node

Schema = dict[str, Any]


def configuration_schema() -> Schema:
    return _Builder().document(
        "recipe-lint configuration", configuration.Configuration, configuration.FORMAT
    )


def rule_file_schema() -> Schema:
    builder = _Builder()
    document = builder.document("recipe-lint rule file", RuleFile, selection.FORMAT)
    checks = dict(sorted(all_checks().items()))
    rule = document["$defs"]["Rule"]
    rule["properties"]["check"] = {"enum": list(checks)}
    rule["allOf"] = [
        {
            "if": {"properties": {"check": {"const": name}}, "required": ["check"]},
            "then": {"properties": {"with": builder.schema(check.parameters)}},
        }
        for name, check in checks.items()
    ]
    return document


class _Builder:
    def __init__(self) -> None:
        self._definitions: dict[str, Schema] = {}

    def document(self, title: str, record: type, version: int) -> Schema:
        body = self._record(record)
        body["properties"]["format"] = {"const": version}
        dialect = "https://json-schema.org/draft/2020-12/schema"
        return {"$schema": dialect, "title": title, **body, "$defs": self._definitions}

    def schema(self, kind: Any) -> Schema:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin in (types.UnionType, Union):
            options = [self.schema(each) for each in arguments if each is not types.NoneType]
            return options[0] if len(options) == 1 else {"anyOf": options}
        if origin is tuple:
            # A list of one may be written without the brackets.
            item = self.schema(arguments[0])
            return {"anyOf": [{"type": "array", "items": item}, item]}
        if origin is Mapping:
            is_closed = choices_of(arguments[0])
            keys = {"propertyNames": self.schema(arguments[0])} if is_closed else {}
            return {"type": "object", **keys, "additionalProperties": self.schema(arguments[1])}
        if choices := choices_of(kind):
            return {"enum": list(choices)}
        if hasattr(kind, "_fields") and kind not in (Located, Node):
            name = kind.__name__
            self._definitions[name] = self._record(kind)
            return {"$ref": f"#/$defs/{name}"}
        return _scalar(kind)

    def _record(self, record: Any) -> Schema:
        fields = [name for name in record._fields if name != "node"]
        return {
            "type": "object",
            "properties": {yaml_key(f): self.schema(record.__annotations__[f]) for f in fields},
            "required": [yaml_key(name) for name in fields if name not in record._field_defaults],
            "additionalProperties": False,
        }


def _scalar(kind: Any) -> Schema:
    known: dict[Any, Schema] = {
        Node: {},
        bool: {"type": "boolean"},
        int: {"type": "integer", "minimum": 0},
        date: {"type": "string", "format": "date"},
    }
    # The reader takes `9.0` as text, but an editor's YAML parser does not.
    return known.get(kind, {"type": ["string", "number"]})
