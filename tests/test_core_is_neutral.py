"""Outside their own folders, the Python names a framework or a vendor only in released keys."""

import ast
import re

from fixtures.documented import ROOT

NAMES = re.compile(r"\w*(?:jax|xla|cuda|nvidia)\w*", re.I)
COMMANDS = ("main", "check", "doctor", "audit")
# Keys of rule files and of the JSON report.
RELEASED = {"cuda", "cuda_evidence", "cuda_libraries", "cuda_marker"}


def help_lines(tree):
    """Of the commands' docstrings and options."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name in COMMANDS:
            yield from range(node.body[0].lineno, node.body[0].end_lineno + 1)
        elif isinstance(node, ast.keyword) and node.arg in ("help", "metavar"):
            yield from range(node.lineno, node.end_lineno + 1)


def test_no_core_file_names_one():
    package, found = ROOT / "checker/recipe_lint", []
    own_folders = [*package.glob("frameworks/*/"), *package.glob("vendors/*/")]
    own_folders += package.glob("ecosystems/*/")
    core = [p for p in package.rglob("*.py") if not any(f in p.parents for f in own_folders)]
    for path in core:
        text = path.read_text()
        allowed = set(help_lines(ast.parse(text)))
        for number, line in enumerate(text.splitlines(), 1):
            if number not in allowed and set(NAMES.findall(line)) - RELEASED:
                found.append(f"{path.name}:{number}: {line.strip()}")
    assert len(core) > 50 and found == []
