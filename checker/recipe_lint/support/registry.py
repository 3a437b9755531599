"""Finds the folders under `ecosystems/`, `vendors/` and `frameworks/`. No list names them."""

import importlib
from pathlib import Path
from types import ModuleType

KINDS = ("ecosystems", "vendors", "frameworks")
ROOT = Path(__file__).parent.parent


def folders(*kinds: str) -> list[Path]:
    found = (path for kind in kinds or KINDS for path in (ROOT / kind).glob("*/__init__.py"))
    return sorted(path.parent for path in found)


def import_from_each(name: str, *kinds: str) -> list[ModuleType]:
    """The module or subpackage called `name`, of each folder that has one."""
    return [
        importlib.import_module(f"recipe_lint.{folder.parent.name}.{folder.name}.{name}")
        for folder in folders(*kinds)
        if (folder / f"{name}.py").exists() or (folder / name / "__init__.py").exists()
    ]
