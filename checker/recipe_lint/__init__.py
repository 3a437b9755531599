"""Checks that a built GPU package can really use a GPU, on a machine that has none."""

import importlib
from typing import TYPE_CHECKING, Any

from recipe_lint.support.about import VERSION
from recipe_lint.support.errors import CheckError

if TYPE_CHECKING:
    from recipe_lint.commands.api import check
    from recipe_lint.model.report import (
        Finding,
        RecipeLine,
        Report,
        SubjectReport,
        Unchecked,
        Waived,
    )

__version__ = VERSION
__all__ = [
    "CheckError",
    "Finding",
    "RecipeLine",
    "Report",
    "SubjectReport",
    "Unchecked",
    "Waived",
    "check",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `recipe-lint --version` does not pay for them.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "commands.api" if name == "check" else "model.report"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
