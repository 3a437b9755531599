"""Checks that a built GPU package can really use a GPU, on a machine that has none."""

import importlib

from recipe_lint.support.about import VERSION

TYPE_CHECKING = False  # Even `typing` takes long enough to import for a Ctrl-C to land in it.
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
    from recipe_lint.support.errors import CheckError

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


def __getattr__(name: str) -> object:
    # Imported on first use, so that `recipe-lint --version` does not pay for them.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"check": "commands.api", "CheckError": "support.errors"}.get(name, "model.report")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
