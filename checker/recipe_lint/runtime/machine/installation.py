"""The packages that a Python would import, wherever on its path they are."""

from dataclasses import dataclass

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.model.source import Source
from recipe_lint.runtime.machine.facts import Interpreter


@dataclass(frozen=True, eq=False)
class _Imported(Source):
    # The files of distributions that an earlier one of the same name hides.
    hidden: frozenset[str] = frozenset()

    def in_site(self, pattern: str) -> list[str]:
        return [path for path in super().in_site(pattern) if path not in self.hidden]


def read_installation(python: Interpreter) -> Source:
    tree, everyone = DiskTree(), ecosystems().values()
    packages, hidden = [], set[str]()
    first_folder: dict[str, str] = {}
    for folder in python.folders:
        answers = (each.installed_in(tree, python.prefix, folder) for each in everyone)
        for package in next((answer for answer in answers if answer is not None), ()):
            # Two in one folder overwrite each other, which is for the rules to see.
            if first_folder.setdefault(package.key, folder) == folder:
                packages.append(package)
            else:
                hidden.update(package.paths)
    return _Imported(
        label=python.path,
        ecosystem=next(each.name for each in everyone if each.manages(python.prefix)),
        tree=tree,
        packages=tuple(packages),
        prefix=python.prefix,
        site_folders=python.folders,
        python=python.executable,
        hidden=frozenset(hidden.difference(*(package.paths for package in packages))),
    )
