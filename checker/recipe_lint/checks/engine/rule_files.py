"""Finding and reading rule files."""

import os
from collections.abc import Sequence
from pathlib import Path

from recipe_lint.checks.engine.configuration import FILE_NAMES
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.model.catalog import Catalog, RuleFile
from recipe_lint.model.package import EcosystemName
from recipe_lint.model.rule import FixKey
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.records import LATE_CHOICES, decode_record, require_format
from recipe_lint.support.registry import ROOT, folders
from recipe_lint.support.yaml_nodes import Node, read_yaml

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
    return Catalog([decode_rule_file(read_yaml(path)) for path in paths])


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
