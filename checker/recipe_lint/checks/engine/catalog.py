"""All rule files together, and the questions that are asked of them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from recipe_lint.checks.engine.configuration import FILE_NAMES
from recipe_lint.model.facts import (
    CondaProvider,
    CudaLibrary,
    Framework,
    Opens,
    SystemLibraries,
    stem_of,
)
from recipe_lint.model.package import Package, Requirement, canonical
from recipe_lint.model.rule import Rule
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import decode_record, require_format, suggest
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within
from recipe_lint.support.yaml_nodes import Node, read_yaml

FORMAT = 1


class RuleFile(NamedTuple):
    node: Node
    format: int
    rules: tuple[Rule, ...] = ()
    frameworks: tuple[Framework, ...] = ()
    cuda_libraries: tuple[CudaLibrary, ...] = ()
    opens: tuple[Opens, ...] = ()
    conda_packages: Mapping[str, CondaProvider] = {}
    # Packages outside `conda_packages` that may bring CUDA libraries along.
    gpu_packages: tuple[str, ...] = ()
    system_libraries: tuple[SystemLibraries, ...] = ()
    # Files that are never loaded on the package's own platform.
    inert_files: tuple[str, ...] = ()


def builtin_folder() -> Path:
    package = Path(__file__).parents[2]
    shipped = package / "builtin"
    return shipped if shipped.is_dir() else package.parent.parent / "rules"


def load_catalog(extra: Sequence[Path] = ()) -> "Catalog":
    """The built-in rule files, then the user's files and folders of them."""
    found = [path for place in (builtin_folder(), *extra) for path in _files(place)]
    paths = {os.path.realpath(path): path for path in found}.values()
    return Catalog([decode_rule_file(read_yaml(path)) for path in paths])


def _files(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    found = sorted(path for path in place.rglob("*") if path.suffix.lower() in (".yaml", ".yml"))
    found = [path for path in found if path.name not in FILE_NAMES]
    if not found:
        raise CheckError(f"{place} holds no rule file")
    return found


def decode_rule_file(node: Node) -> RuleFile:
    require_format(node, FORMAT)
    return decode_record(RuleFile, node)


def normal_id(name: str) -> str:
    return name.strip().lower().replace("_", "-")


class Catalog:
    def __init__(self, files: Sequence[RuleFile]) -> None:
        self._files = files
        self.rules: dict[str, Rule] = {}
        for rule in (rule for file in files for rule in file.rules):
            if earlier := self.rules.get(normal_id(rule.id)):
                raise rule.node.error(f"'{rule.id}' is already defined in {earlier.node.file}")
            self.rules[normal_id(rule.id)] = rule._replace(
                id=normal_id(rule.id), explains=tuple(map(normal_id, rule.explains))
            )
        self.frameworks = [item for file in files for item in file.frameworks]
        self.cuda_libraries = [item for file in files for item in file.cuda_libraries]
        self.opens = [item for file in files for item in file.opens]
        self.gpu_packages = tuple(item for file in files for item in file.gpu_packages)
        self.inert_files = tuple(item for file in files for item in file.inert_files)
        self.conda_packages = {
            canonical(name): item for file in files for name, item in file.conda_packages.items()
        }
        self._cuda_library: dict[str, CudaLibrary | None] = {}

    def rule(self, name: str) -> Rule:
        wanted = normal_id(name)
        for rule in self.rules.values():
            if wanted == rule.id or wanted in map(normal_id, rule.aliases):
                return rule
        raise CheckError(f"there is no rule '{name}'; {suggest(wanted, self.rules)}")

    def framework_of(self, name: str) -> Framework | None:
        return next((f for f in self.frameworks if matches(canonical(name), f.packages)), None)

    def cuda_library(self, name: str) -> CudaLibrary | None:
        stem = stem_of(name)
        if stem not in self._cuda_library:
            known = (lib for lib in self.cuda_libraries if matches(stem, lib.stems))
            self._cuda_library[stem] = next(known, None)
        return self._cuda_library[stem]

    def library_key(self, name: str) -> str:
        """What findings about a library are matched by."""
        library = self.cuda_library(name)
        return library.title if library else stem_of(name)

    @cached_property
    def cuda_wheels(self) -> tuple[str, ...]:
        """How the names of the wheels that hold CUDA start."""
        tools = [tool for framework in self.frameworks for tool in framework.tools]
        names = [item.packages.get("pip") for item in tools]
        return tuple(filter(None, names + [lib.packages.get("pip") for lib in self.cuda_libraries]))

    def is_driver(self, name: str) -> bool:
        library = self.cuda_library(name)
        return library is not None and library.driver

    def stem_of_stub(self, stub: str) -> str:
        named = (lib.stems[0] for lib in self.cuda_libraries if lib.stub == stub)
        return next(named, f"lib{stub}")

    @cached_property
    def system_libraries(self) -> list[SystemLibraries]:
        """With `symbols_file` made absolute."""
        return [
            item._replace(symbols_file=str(Path(file.node.file).parent / item.symbols_file))
            if item.symbols_file
            else item
            for file in self._files
            for item in file.system_libraries
        ]

    @cached_property
    def _conda_files(self) -> list[tuple[str, str, str]]:
        """(the pattern's literal start, the pattern, the package)."""
        return [
            (re.split(r"[*?[]", pattern, maxsplit=1)[0], pattern, package)
            for package, provider in self.conda_packages.items()
            for pattern in provider.files
        ]

    def conda_providers(self, path: str, cuda: int | None = None) -> list[str]:
        """The table's packages that hold a path under the prefix, the best one for `cuda` first."""
        name = path.removeprefix("lib/")
        # Few of the table's patterns start as the name does.
        holders = dict.fromkeys(
            package
            for start, pattern, package in self._conda_files
            if name.startswith(start) and matches(name, [pattern])
        )
        return sorted(
            holders, key=lambda p: not within(str(cuda or 99), self.conda_packages[p].cuda)
        )

    def conda_closure(self, requirements: Iterable[Requirement]) -> set[str]:
        """The names that these requirements bring, as far as the table knows."""
        names: set[str] = set()
        pending = [need.name for need in requirements if not need.name.startswith("__")]
        while pending:
            if (name := canonical(pending.pop())) not in names:
                names.add(name)
                pending += self.conda_packages.get(name, CondaProvider()).depends
        return names

    def gpu_dependencies(self, packages: Iterable[Package]) -> Iterator[Requirement]:
        """The dependencies that the table does not describe, and that may bring CUDA along."""
        for need in (need for package in packages for need in package.depends):
            if need.name in self.conda_packages or need.name.startswith("__"):
                continue
            if matches(need.build, ("*cuda*", "*gpu*")) or (
                matches(need.name, self.gpu_packages) and "cpu" not in need.build
            ):
                yield need
