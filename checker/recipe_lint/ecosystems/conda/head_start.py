"""Lets `check` start on a conda archive before anything else is imported."""

from recipe_lint.ecosystems.conda.payload import head_start

__all__ = ["head_start"]
