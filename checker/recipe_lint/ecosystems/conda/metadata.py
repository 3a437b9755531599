"""conda's metadata, from an archive's `info/`, a `conda-meta` record or a channel's index."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from recipe_lint.ecosystems.conda.conditions import settled
from recipe_lint.ecosystems.conda.specs import parse_spec
from recipe_lint.ecosystems.conda.spelling import RECIPE_FILE, platform_of
from recipe_lint.model.binary import is_library_name
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.requirement import Platform, Requirement
from recipe_lint.model.source import VIRTUAL_PREFIX, VIRTUAL_SITE
from recipe_lint.support import limits
from recipe_lint.support.allowance import Budget, safe_path
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import decode
from recipe_lint.support.versions import dotted

_LARGEST = {
    "info/index.json": limits.TEXT_BYTES,
    "info/hash_input.json": limits.TEXT_BYTES,
    "info/run_exports.json": limits.TEXT_BYTES,
    "info/paths.json": limits.METADATA_BYTES,
    "info/files": limits.METADATA_BYTES,
}


class Info:
    """The files of `info/` that matter, collected while an archive streams by."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._recipe_bytes = 0

    def wants(self, name: str, size: int) -> bool:
        if name in _LARGEST:
            if size > _LARGEST[name]:
                raise CheckError(f"{name} is implausibly large: {size} bytes")
            return True
        is_recipe = name.startswith("info/recipe/") and RECIPE_FILE.fullmatch(name.split("/", 2)[2])
        if not is_recipe or self._recipe_bytes + size > limits.TEXT_BYTES:
            return False
        self._recipe_bytes += size
        return True

    def offer(self, name: str, content: Extent) -> None:
        if self.wants(name, content.size):
            self.files[name] = content.read(0, content.size)

    @property
    def is_complete(self) -> bool:
        return "info/index.json" in self.files and "info/paths.json" in self.files

    def index(self) -> dict[str, Any]:
        if "info/index.json" not in self.files:
            raise CheckError("it has no info/index.json, so it is not a conda package")
        return parse_object(self.files["info/index.json"], "info/index.json")

    def package(self, patched: Mapping[str, Any] | None = None) -> Package:
        """The package at the virtual prefix. `patched` holds a channel's corrections."""
        index = {**self.index(), **(patched or {})}
        files = {installed_path(name): listed for name, listed in self.listed_files().items()}
        package = conda_package(index, files, "info/index.json")
        return replace(package, variant=self._variant(), read_recipe=lambda: self.recipe)

    def _variant(self) -> dict[str, str]:
        written = parse_object(self.files.get("info/hash_input.json", b"{}"), "hash_input.json")
        return {k: str(v) for k, v in written.items() if isinstance(v, str | int | float)}

    @cached_property
    def recipe(self) -> Recipe | None:
        # The recipe's readers are slow to import.
        from recipe_lint.ecosystems.conda.recipes.embedded import embedded_recipe
        from recipe_lint.ecosystems.conda.recipes.files import as_text

        texts = {
            name.removeprefix("info/recipe/"): as_text(content)
            for name, content in self.files.items()
            if name.startswith("info/recipe/")
        }
        if not texts:
            return None
        own = conda_package(self.index(), {}, "info/index.json")
        recipe = embedded_recipe(own.name, self._variant(), texts)
        return replace(recipe, packaged_with=frozenset(need.name for need in own.depends))

    def run_exports(self) -> dict[str, list[str]]:
        where = "info/run_exports.json"
        written = parse_object(self.files.get(where, b"{}"), where)
        return {kind: strings(written, kind, where) for kind in ("weak", "strong")}

    def listed_files(self) -> dict[str, ListedFile]:
        if "info/paths.json" in self.files:
            paths = parse_object(self.files["info/paths.json"], "info/paths.json")
            return listed_paths(paths, "info/paths.json")
        names = decode(self.files.get("info/files", b"")).split("\n", limits.MEMBERS)
        rows = [{"_path": name.removesuffix("\r")} for name in names if name]
        return listed_paths({"paths": rows}, "info/files")


def installed_path(name: str) -> str:
    """Where an installer puts an archive member."""
    if name.startswith("site-packages/"):
        return VIRTUAL_SITE + name.removeprefix("site-packages")
    return f"{VIRTUAL_PREFIX}/{name}"


def parse_object(content: bytes | str, where: str) -> dict[str, Any]:
    # Each bracket costs Python about a hundred bytes; real lists have one per file.
    text = content if isinstance(content, str) else decode(content).removeprefix("\ufeff")
    brackets = text.count("{") + text.count("[")
    if brackets > 2 * limits.MEMBERS or text.count(",") > 10 * limits.MEMBERS:
        raise CheckError(f"{where} has implausibly many entries")
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CheckError(f"{where} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise CheckError(f"{where} must hold a JSON object")
    return value


def listed_paths(paths: Any, where: str) -> dict[str, ListedFile]:
    rows = paths.get("paths") if isinstance(paths, dict) else None
    if not isinstance(rows, list) or len(rows) > limits.MEMBERS:
        raise CheckError(f"{where}: 'paths' must be a list of at most {limits.MEMBERS} files")
    files, budget = {}, Budget(0)
    for row in rows:
        if not isinstance(row, dict) or not isinstance(row.get("_path"), str):
            raise CheckError(f"{where}: each entry of 'paths' needs a '_path' string")
        budget.admit(row["_path"], 0)
        size, placeholder = row.get("size_in_bytes"), row.get("prefix_placeholder")
        digest = row.get("sha256_in_prefix") or row.get("sha256")
        if row.get("path_type") != "directory":
            files[safe_path(row["_path"])] = ListedFile(
                size if isinstance(size, int) else None,
                row.get("path_type") == "softlink",
                placeholder if isinstance(placeholder, str) else None,
                digest if isinstance(digest, str) and is_library_name(row["_path"]) else None,
            )
    return files


def strings(record: Mapping[str, Any], key: str, where: str) -> list[str]:
    value = record.get(key)
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise CheckError(f"{where}: '{key}' must be a list of strings")
    return value


def conda_package(index: Mapping[str, Any], files: Mapping[str, ListedFile], where: str) -> Package:
    for key in ("name", "version", "build"):
        if not isinstance(index.get(key), str) or not 0 < len(index[key]) < 256:
            raise CheckError(f"{where}: '{key}' must be a short string")
    platform = _platform(index, where)
    depends = settled(_requirements(strings(index, "depends", where), where), platform)
    on_glibc = (need for need in depends if need.name == "__glibc" and not need.is_conditional)
    floor = max((need.range.low for need in on_glibc), default=())
    return Package(
        name=index["name"],
        version=index["version"],
        ecosystem="conda",
        build=index["build"],
        platform=platform,
        is_noarch=platform.system is None,
        files=files,
        depends=depends,
        constrains=settled(_requirements(strings(index, "constrains", where), where), platform),
        glibc_floor=dotted(floor) or None,
        download_size=size if isinstance(size := index.get("size"), int) else None,
    )


def _requirements(specs: list[str], where: str) -> tuple[Requirement, ...]:
    if len(specs) > limits.DEPENDENCIES:
        raise CheckError(f"{where} has more dependencies than the limit of {limits.DEPENDENCIES}")
    return tuple(parse_spec(spec, where) for spec in specs)


def _platform(index: Mapping[str, Any], where: str) -> Platform:
    subdir = index.get("subdir")
    if subdir is None:
        system, machine = index.get("platform"), index.get("arch")
        subdir = f"{system}-{machine}" if system and machine else "noarch"
    if not isinstance(subdir, str) or len(subdir) > 255:
        raise CheckError(f"{where}: 'subdir' must be a short string")
    return platform_of(subdir)
