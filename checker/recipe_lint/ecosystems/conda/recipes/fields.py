"""What the two recipe formats share: reading loosely typed values, and joining scripts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles, code_lines
from recipe_lint.ecosystems.conda.specs import parse_spec
from recipe_lint.ecosystems.conda.spelling import platform_of
from recipe_lint.model.recipe import Script, in_turn
from recipe_lint.model.report import RecipeLine
from recipe_lint.model.requirement import Requirement, canonical
from recipe_lint.shell.reader import ScriptText
from recipe_lint.shell.words import HAS_VARIANT, ON_LINUX, computed
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError


def at(value: Any, *keys: str) -> Any:
    """A recipe may have anything anywhere, so a key of what is no mapping is merely absent."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def text_at(value: Any, *keys: str) -> str:
    found = at(value, *keys)
    return str(found) if isinstance(found, str | int | float) else ""


def texts(value: Any) -> list[str]:
    return [each for each in items(value) if isinstance(each, str) and each.strip()]


def names(value: Any) -> frozenset[str]:
    return frozenset(canonical(each.split()[0]) for each in texts(value))


def modules(lists: Iterable[Any]) -> tuple[str, ...]:
    """Of a test's `imports`, those that are Python's: Perl's and R's stand there too."""
    found = (name.strip() for each in lists for name in texts(each))
    return tuple(name for name in found if all(map(str.isidentifier, name.split("."))))


def number(text: str) -> int:
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else 0


def requirements(
    specs: Sequence[str], where: str, pins: Mapping[str, str] | None = None
) -> tuple[Requirement, ...]:
    """A bare name gets the version that the variant pins it to."""
    if len(specs) > limits.DEPENDENCIES:
        raise CheckError(f"{where} has more dependencies than the limit of {limits.DEPENDENCIES}")
    pinned = {canonical(name): value for name, value in (pins or {}).items()}
    found = []
    for spec in specs:
        spec = " ".join([*spec.split(), pinned.get(canonical(spec.strip()), "")]).strip()
        # To both tools, `cudnn 9` means any 9.x.
        found.append(parse_spec(re.sub(r"^(\S+ [0-9][\w.]*)$", r"\1.*", spec), where))
    return tuple(found)


def follow(
    scripts: Iterable[tuple[ScriptText, str]],
    variant: Mapping[str, str],
    version: str,
    files: RecipeFiles,
) -> Script:
    """Scripts that run one after another, each with the package name that it is given."""
    target = variant.get("target_platform", computed())
    # Outside a feedstock, nothing says whether another platform is built natively or across.
    builder = variant.get("build_platform", target if target == "linux-64" else computed())
    known = {"host_platform": target, "build_platform": builder}
    if target.startswith("linux-"):
        cpu = str(platform_of(target).machine).replace("ppc", "powerpc")
        known |= ON_LINUX | {"HOST": f"{cpu}-conda-linux-gnu"}
        is_cross = builder != target and builder.startswith("linux-")
        known |= {"CONDA_BUILD_CROSS_COMPILATION": "1"} if is_cross else {}
    known |= {HAS_VARIANT: ""} if "target_platform" in variant and len(variant) > 1 else {}
    known |= {**variant, "PKG_VERSION": version or computed()}
    return in_turn([files.follow(text, known | {"PKG_NAME": name}) for text, name in scripts])


def script_lines(scripts: Sequence[ScriptText], script: Script) -> list[RecipeLine]:
    """The last script's first. In each, what the variant reaches comes before what it skips."""
    reached = [command.line for command in script.commands]
    files = list(dict.fromkeys(each.places[0].file for each in reversed(scripts)))
    reached.sort(key=lambda line: files.index(line.file) if line.file in files else len(files))
    return [*reached, *(line for each in reversed(scripts) for line in code_lines(each.places))]
