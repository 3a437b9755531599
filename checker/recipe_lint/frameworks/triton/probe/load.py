"""The load step: importing Triton loads its core, which is all that it has."""

from recipe_lint.frameworks.generic.probe.load import tasks

__all__ = ["tasks"]
