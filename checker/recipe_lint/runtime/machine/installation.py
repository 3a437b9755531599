"""The packages that a Python would import, wherever on its path they are."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.ecosystems.conda.prefix import read_conda_prefix
from recipe_lint.ecosystems.nix.store import store_path_of
from recipe_lint.ecosystems.pip.site_packages import installed_distributions
from recipe_lint.linking.choice import choose_packages
from recipe_lint.linking.subject import Subject, make_subject
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.package import Ecosystem, Package
from recipe_lint.model.source import Source
from recipe_lint.runtime.machine.facts import Interpreter


@dataclass(frozen=True, eq=False)
class _Imported(Source):
    # The files of distributions that an earlier one of the same name hides.
    hidden: frozenset[str] = frozenset()

    def in_site(self, pattern: str) -> list[str]:
        return [path for path in super().in_site(pattern) if path not in self.hidden]


def is_from_nix(path: str) -> bool:
    return store_path_of(os.path.realpath(path)) is not None


def read_installation(python: Interpreter) -> Source:
    tree, prefix = DiskTree(), python.prefix
    conda = (
        read_conda_prefix(tree, prefix, "", False) if tree.find(f"{prefix}/conda-meta") else None
    )
    packages, hidden = [], set[str]()
    first_folder: dict[str, str] = {}
    for folder, package in _in_import_order(tree, python, conda):
        # Two in one folder overwrite each other, which is for the rules to see.
        if first_folder.setdefault(package.key, folder) == folder:
            packages.append(package)
        else:
            hidden.update(package.paths)
    return _Imported(
        label=python.path,
        kind="conda-prefix" if conda else "venv",
        tree=tree,
        packages=tuple(packages),
        prefix=prefix,
        site_folders=python.folders,
        python=python.executable,
        hidden=frozenset(hidden),
    )


def _in_import_order(
    tree: DiskTree, python: Interpreter, conda: Source | None
) -> Iterator[tuple[str, Package]]:
    for folder in python.folders:
        if conda and folder in conda.site_folders:
            yield from ((conda.prefix, package) for package in conda.packages)
            conda = replace(conda, packages=())
            continue
        for package in installed_distributions(tree, [folder]):
            yield folder, replace(package, ecosystem="nix") if is_from_nix(folder) else package


def subject_of(source: Source, catalog: Catalog, request: ElfRequest) -> Subject:
    """JAX's compiled packages, or Python itself where there are none."""
    if any(package.key == "jaxlib" and package.paths for package in source.packages):
        packages = choose_packages(source, catalog, ["jaxlib"])[0]
    else:
        packages = [Package("python", "", _ecosystem(source))]
    return replace(make_subject(source, packages, catalog, request, None), label=source.label)


def _ecosystem(source: Source) -> Ecosystem:
    if source.kind == "conda-prefix":
        return "conda"
    return "nix" if is_from_nix(source.prefix) else "pip"
