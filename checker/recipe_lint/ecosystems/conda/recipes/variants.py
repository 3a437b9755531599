"""Variant files, into the single variants that they stand for. Only the worker imports this."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from recipe_lint.ecosystems.conda.recipes.template_names import selector_names
from recipe_lint.ecosystems.conda.recipes.templates import selected
from recipe_lint.ecosystems.conda.spelling import require_utf8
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


class _Number(str):
    """A whole number without quotes, which rattler-build does not take for text."""


def typed(value: str) -> str | int | bool:
    """A setting as rattler-build gives it to a template."""
    truths = {"true": True, "false": False}
    return int(value) if isinstance(value, _Number) else truths.get(value.lower(), value)


def import_rattler_build() -> Any:
    try:
        import rattler_build
    except ImportError:
        raise CheckError("rendering a recipe.yaml needs py-rattler-build; install it") from None
    return rattler_build


def platform_config(variant: Mapping[str, str]) -> Any:
    target = variant.get("target_platform", "linux-64")
    return import_rattler_build().PlatformConfig(
        target_platform=target,
        host_platform=target,
        build_platform=variant.get("build_platform", target),
    )


def variants(
    file: VariantFile | None,
    defaults: Sequence[VariantFile],
    used_in: str,
    build_platforms: Mapping[str, str] | None = None,
    is_rattler: bool = False,
) -> list[tuple[str, dict[str, str]]]:
    """Each with the settings that tell it from the others of its file.

    `defaults` are the recipe's own files. Beside another file they only fill its gaps.
    """

    def with_builder(variant: dict[str, str]) -> dict[str, str]:
        target = variant.get("target_platform", "linux-64")
        if build_platforms is None:
            return variant
        return {"build_platform": build_platforms.get(target, target)} | variant

    first = _read(file, {}, is_rattler) if file else _Choices({}, [])
    known = with_builder({name: values[0] for name, values in first.values.items()})
    values, zipped = dict(first.values), first.zipped
    for default in defaults:
        own = _read(default, known, is_rattler)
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
    chosen = ({k: v for row in rows for k, v in row.items()} for rows in combinations)
    found = [with_builder(base | each) for each in chosen]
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


def _read(file: VariantFile, known: Mapping[str, str], is_rattler: bool) -> _Choices:
    require_utf8(file.text, file.name)
    text, numbers = selected(file.text, file.name, selector_names(known))
    node = parse_yaml(text.encode(), file.name, numbers, last_key_wins=True)
    written = plain(node) or {}
    if not isinstance(written, dict):
        raise node.error("expected settings with their values")
    lists = {name: each if isinstance(each, list) else [each] for name, each in written.items()}
    # rattler-build has a format of its own, of lists. What it puts into a package has no list.
    has_lists = any(isinstance(each, list) for each in written.values())
    if is_rattler and has_lists and not file.name.endswith("conda_build_config.yaml"):
        return _by_rattler_build(file._replace(text=text), known)
    zipped = lists.get("zip_keys", [])
    groups = [zipped] if all(isinstance(each, str) for each in zipped) else zipped
    texts = {
        name: [v or "" for v in each if isinstance(v, str | None)] for name, each in lists.items()
    }
    return _Choices(
        {name: each for name, each in texts.items() if each and name not in _NO_SETTINGS},
        [list(map(str, group)) for group in groups if isinstance(group, list)],
    )


def _by_rattler_build(file: VariantFile, known: Mapping[str, str]) -> _Choices:
    rattler_build = import_rattler_build()
    try:
        context = rattler_build.JinjaConfig(platform=platform_config(known))
        config = rattler_build.VariantConfig.from_yaml_with_context(file.text, context)
    except Exception as error:  # It has no one class for its errors.
        raise CheckError(f"{file.name}: it cannot be read: {str(error)[:300]}") from None
    values = {
        name: [_Number(v) if type(v) is int else str(v) for v in each]
        for name, each in config.to_dict().items()
    }
    return _Choices({name: each for name, each in values.items() if each}, config.zip_keys or [])
