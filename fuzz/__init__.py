"""One harness for each parser that we wrote. docs/limits.md has the method and the figures.

A harness has `seeds()`, valid inputs to start from, and `parse(data)`, which may raise CheckError
and nothing else. atheris drives them in `python -m fuzz`, and hypothesis in the tests.
"""

HARNESSES = (
    "rule_files",
    "metadata",
    "recipes",
    "elf",
    "archives",
    "images",
    "nix",
    "derivations",
    "prefixes",
    "settings",
    "python",
)
