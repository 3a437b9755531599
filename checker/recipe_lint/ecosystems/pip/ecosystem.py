"""pip, as the core sees it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place, UnrecognisedError
from recipe_lint.ecosystems.interface import NEEDS_PROVIDERS, Ecosystem, Providers, Wanted
from recipe_lint.ecosystems.pip import gpu_wheels
from recipe_lint.ecosystems.pip.installed import installed_distributions, read_venv
from recipe_lint.ecosystems.pip.wheel_sets import installable_sets
from recipe_lint.ecosystems.pip.wheels import read_wheels
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.package import Package, Requirement
from recipe_lint.model.source import Solution, Source, Target
from recipe_lint.support.errors import CheckError

_WITHOUT_ENVIRONMENT = "check the wheels, or run `recipe-lint doctor` with it on PYTHONPATH"


@dataclass(frozen=True)
class _Wheel(Target):
    path: Path = Path()


class Pip(Ecosystem):
    # Last, since the other ecosystems' environments have a site-packages too.
    name, precedence = "pip", 9
    archive_noun, archive_endings = "a wheel", (".whl",)
    marks = ("pyvenv.cfg",)
    installs_into_others = can_solve = True
    dependency_lists = "partial"

    def recognise(self, place: Place) -> Target | None:
        label, path = place.label, place.on_disk
        if any(n.count("/") == 1 and n.endswith(".dist-info/METADATA") for n in place.zip_names):
            return _Wheel(label, partial(read_wheels, [path], label), path=path)
        if place.has("pyvenv.cfg") or any(place.tree.glob(place.path, "lib*/python*/*-packages")):
            tree = DiskTree(place.tree.root or "/", [place.path])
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
        if not isinstance(error, UnrecognisedError) or not any(place.on_disk.glob("*.dist-info")):
            return error
        inside = re.fullmatch(r"(.*)/lib\w*/python[^/]*/[^/]+-packages", place.path)
        advice = f"check its environment, {inside[1] or '/'}" if inside else _WITHOUT_ENVIRONMENT
        return CheckError(f"it is a folder of installed Python packages; {advice}")

    def solve(self, source: Source, providers: Providers) -> Solution | None:
        from recipe_lint.ecosystems.pip.dependencies import published_dependencies
        from recipe_lint.ecosystems.pip.resolving import Resolver

        if any(package.platform.system not in (None, "linux") for package in source.packages):
            return None
        resolver = Resolver(source, providers)
        return Solution(published_dependencies(resolver.resolve(), resolver.settings))

    def versions_between(
        self, source: Source, providers: Providers, need: Requirement, first: str, last: str
    ) -> list[str]:
        from recipe_lint.ecosystems.pip.resolving import Resolver

        return Resolver(source, providers).versions_between(need.name, first, last)

    def left_to_machine(self, analysis: Analysis) -> frozenset[str]:
        return gpu_wheels.left_to_machine(analysis)

    def offers(self, wanted: Wanted, analysis: Analysis) -> bool:
        return gpu_wheels.is_offered(wanted.provider or "", analysis)

    def may_still_come(self, wanted: Wanted, analysis: Analysis) -> str | None:
        needs = [need for package in analysis.environment.closure for need in package.depends]
        absent = {need.name for need in needs if not need.extra or need.name == wanted.provider}
        absent -= {package.key for package in analysis.source.packages}
        if wanted.provider in absent or (wanted.provider is None and absent):
            return "{names} may be in a wheel that was not given; " + NEEDS_PROVIDERS
        return None

    def install(self, source: Source, providers: Providers, scratch: Path) -> Source:
        from recipe_lint.ecosystems.pip.installing import install_wheels

        prefix = str(install_wheels(source, providers, scratch))
        return read_venv(DiskTree("/", [prefix]), prefix, source.label)

    def manages(self, prefix: str) -> bool:
        return True

    def installed_in(self, tree: DiskTree, prefix: str, folder: str) -> Sequence[Package]:
        return list(installed_distributions(tree, [folder]))


ECOSYSTEM = Pip()
