"""`python -m tools.generate` writes the rule reference and the JSON Schemas again."""

import json
from pathlib import Path

from tools.rule_reference import rule_reference
from tools.schemas import configuration_schema, rule_file_schema

ROOT = Path(__file__).parent.parent


def generated_files() -> dict[str, str]:
    return {
        "docs/rules.md": rule_reference(),
        "schemas/configuration.json": json.dumps(configuration_schema(), indent=2) + "\n",
        "schemas/rules.json": json.dumps(rule_file_schema(), indent=2) + "\n",
    }


if __name__ == "__main__":
    for name, text in generated_files().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8")
