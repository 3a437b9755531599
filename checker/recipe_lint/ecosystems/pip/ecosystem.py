"""pip, as the core sees it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place, UnrecognisedError, not_installed
from recipe_lint.ecosystems.interface import (
    NEEDS_PROVIDERS,
    Ecosystem,
    Provision,
    Reader,
)
from recipe_lint.ecosystems.pip import gpu_wheels
from recipe_lint.ecosystems.pip.installed import (
    find_site_folders,
    installed_distributions,
    read_venv,
)
from recipe_lint.ecosystems.pip.wheel_sets import installable_sets
from recipe_lint.ecosystems.pip.wheels import read_wheels
from recipe_lint.linking.analysis import Situation
from recipe_lint.model.package import Package
from recipe_lint.model.source import Target
from recipe_lint.model.verdict import Lack, Wanted, unknown
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import matches

_WITHOUT_ENVIRONMENT = "check the wheels, or run `recipe-lint doctor` with it on PYTHONPATH"
# By the name of a file that only lists packages: what it is, how to install them, and where to.
_PIP_INSTALL = "python -m venv ENV && ENV/bin/pip install -r FILE"
_LISTS = {
    "uv.lock": ("a lock file of uv", "uv sync", ".venv"),
    "poetry.lock": ("a lock file of Poetry", "poetry install", "`poetry env info --path`"),
    "pdm.lock": ("a lock file of PDM", "pdm sync", ".venv"),
    "pipfile.lock": ("a lock file of Pipenv", "pipenv sync", "`pipenv --venv`"),
    "pylock*.toml": ("a lock file of Python", "uv venv && uv pip sync FILE", ".venv"),
    "*requirements*.txt": ("a requirements file", _PIP_INSTALL, "ENV"),
    "*requirements*.in": ("a requirements file", _PIP_INSTALL, "ENV"),
}


@dataclass(frozen=True)
class _Wheel(Target):
    path: Path = Path()


class PipReader(Reader):
    archive_noun, archive_endings = "a wheel", (".whl",)
    marks = ("pyvenv.cfg",)

    def recognise(self, place: Place) -> Target | None:
        label, path = place.label, place.on_disk
        if any(n.count("/") == 1 and n.endswith(".dist-info/METADATA") for n in place.zip_names):
            return _Wheel(label, partial(read_wheels, [path], label), path=path)
        if place.has("pyvenv.cfg") or find_site_folders(place.tree, place.path):
            tree = place.tree.within([place.path])
            return Target(label, partial(read_venv, tree, place.path, label))
        return None

    def combine(self, targets: list[Target]) -> list[Target]:
        """Wheels go together, as far as they could be installed together."""
        wheels = {each.label: each.path for each in targets if isinstance(each, _Wheel)}
        combined = [each for each in targets if not isinstance(each, _Wheel)]
        for labels in installable_sets(wheels):
            label = ", ".join(labels)
            combined.append(Target(label, partial(read_wheels, [wheels[x] for x in labels], label)))
        return combined

    def explain(self, place: Place, error: CheckError) -> CheckError:
        if not isinstance(error, UnrecognisedError):
            return error
        for pattern, (kind, command, then) in _LISTS.items() if place.head else ():
            if matches(place.on_disk.name.lower(), [pattern]):
                return not_installed(kind, command, place, then)
        if not any(place.on_disk.glob("*.dist-info")):
            return error
        inside = re.fullmatch(r"(.*)/lib\w*/python[^/]*/[^/]+-packages", place.path)
        advice = f"check its environment, {inside[1] or '/'}" if inside else _WITHOUT_ENVIRONMENT
        return CheckError(f"it is a folder of installed Python packages; {advice}")

    def manages(self, prefix: str) -> bool:
        return True

    def installed_in(self, tree: DiskTree, prefix: str, folder: str) -> Sequence[Package]:
        return list(installed_distributions(tree, [folder]))


class PipProvision(Provision):
    left_to_machine = staticmethod(gpu_wheels.left_to_machine)
    offers = staticmethod(gpu_wheels.is_offered)

    def why_unprovided(self, wanted: Wanted, situation: Situation) -> Lack | None:
        source, environment = situation.source, situation.environment
        needs = [need for package in environment.closure for need in package.depends]
        absent = {need.name for need in needs if not need.extra or need.name == wanted.provider}
        absent -= {package.key for package in source.packages}
        may_have_it = wanted.provider in absent if wanted.provider else absent
        if may_have_it and not environment.is_complete:
            return unknown("{names} may be in a wheel that was not given; " + NEEDS_PROVIDERS)
        # An extension's wheel often leaves it to its user to choose a build of the framework.
        for framework in () if source.installed else situation.catalog.frameworks:
            if framework.core and matches(
                wanted.path.removeprefix("lib/"), framework.own_libraries
            ):
                return Lack("fragile", "left-to-user", framework.name)
        return None


# Last, since the other ecosystems' environments have a site-packages too.
ECOSYSTEM = Ecosystem(
    "pip",
    9,
    PipReader(),
    PipProvision(),
    installs_into_others=True,
    solver_class=f"{__package__}.solving:PipSolver",
)
