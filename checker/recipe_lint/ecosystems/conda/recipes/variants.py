"""Variant files, into the single variants that they stand for. Only the worker imports this."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from recipe_lint.ecosystems.conda.recipes.template_names import selector_names
from recipe_lint.ecosystems.conda.recipes.templates import selected
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError
from recipe_lint.support.yaml_nodes import parse_yaml, plain

_NO_SETTINGS = (
    "zip_keys",
    "pin_run_as_build",
    "extend_keys",
    "ignore_version",
    "ignore_build_only_deps",
)


class VariantFile(NamedTuple):
    name: str
    text: str


class _Choices(NamedTuple):
    values: dict[str, list[str]]
    zipped: list[list[str]]


def variants(
    file: VariantFile | None, defaults: Sequence[VariantFile], used_in: str
) -> list[tuple[str, dict[str, str]]]:
    """Each with the settings that tell it from the others of its file.

    `defaults` are the recipe's own files. Beside another file they only fill its gaps.
    """
    first = _read(file, {}) if file else _Choices({}, [])
    known = {name: values[0] for name, values in first.values.items()}
    values, zipped = dict(first.values), first.zipped
    for default in defaults:
        own = _read(default, known)
        values = {name: each[:1] if file else each for name, each in own.values.items()} | values
        zipped = zipped if file else zipped + own.zipped
    words = set(re.findall(r"\w+", used_in)) | set(re.findall(r"\w+", used_in.replace("-", "_")))
    varying = [name for name in values if values[name][1:] and _is_used(name, words)]
    groups = {tuple(next((z for z in zipped if name in z), [name])) for name in varying}
    choices = [_rows(group, values, (file or defaults[0]).name) for group in sorted(groups)]
    combinations = list(islice(product(*choices), limits.VARIANTS + 1))
    if len(combinations) > limits.VARIANTS:
        raise CheckError(f"it has more than {limits.VARIANTS} variants; name some with -m FILE")
    base = {"target_platform": "linux-64"} | {name: each[0] for name, each in values.items()}
    found = [base | {k: v for row in rows for k, v in row.items()} for rows in combinations]
    return [(" ".join(f"{name}={each[name]}" for name in varying), each) for each in found]


def _is_used(name: str, words: set[str]) -> bool:
    """`cuda_compiler_version` is used by compiler('cuda') too, and `python` by `py<312`."""
    stem = re.sub(r"_(compiler|stdlib)(_version)?$", "", name)
    return stem in words or name in words or name == "target_platform"


def _rows(group: Sequence[str], values: Mapping[str, list[str]], file: str) -> list[dict[str, str]]:
    names = [name for name in group if name in values]
    if len({len(values[name]) for name in names}) > 1:
        raise CheckError(f"{file}: zip_keys joins {', '.join(names)}, whose lists differ in length")
    return [{name: values[name][row] for name in names} for row in range(len(values[names[0]]))]


def _read(file: VariantFile, known: Mapping[str, str]) -> _Choices:
    names = selector_names(known)
    text, numbers = selected(file.text, file.name, names)
    node = parse_yaml(text.encode(), file.name, numbers, last_key_wins=True)
    written = plain(node) or {}
    if not isinstance(written, dict):
        raise node.error("expected settings with their values")
    values = {name: _items(value, names, file.name) for name, value in written.items()}
    zipped = values.get("zip_keys", [])
    groups = [zipped] if all(isinstance(each, str) for each in zipped) else zipped
    texts = {name: [v for v in each if isinstance(v, str)] for name, each in values.items()}
    return _Choices(
        {name: each for name, each in texts.items() if each and name not in _NO_SETTINGS},
        [[str(name) for name in _items(group, names, file.name)] for group in groups],
    )


def _items(value: Any, names: Mapping[str, Any], file: str) -> list[Any]:
    """A value as a list, with rattler-build's `if` and `then` decided."""
    items = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and "if" in item:
            is_true = selected(f"yes # [{item['if']}]", file, names).text
            branch = item.get("then" if is_true else "else")
            items += [] if branch is None else _items(branch, names, file)
        else:
            items.append("" if item is None else item)
    return items
