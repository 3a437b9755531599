"""A report in any format. A format's module is imported only when it is asked for."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recipe_lint.model.report import Report

FORMATS = ("text", "json", "sarif", "junit", "github", "markdown")


def render(report: "Report", name: str, colour: bool = False, recipe_dir: str = "recipe") -> str:
    """Each format has a module with a function `render_NAME`."""
    module = importlib.import_module(f"{__package__}.{'json_report' if name == 'json' else name}")
    settings = [colour] if name == "text" else [recipe_dir] if name in ("sarif", "github") else ()
    if name not in ("json", "junit") and any(each.recipe_file for each in report.reports):
        report = importlib.import_module(f"{__package__}.variants").by_recipe(report)
    return str(getattr(module, f"render_{name}")(report, *settings))
