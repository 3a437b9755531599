"""pip, as the core sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place
from recipe_lint.ecosystems.interface import Ecosystem, Providers, Wanted
from recipe_lint.ecosystems.pip.installed import installed_distributions, read_venv
from recipe_lint.ecosystems.pip.wheels import read_wheels
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source, Target
from recipe_lint.support.groups import grouped


@dataclass(frozen=True)
class _Wheel(Target):
    path: Path = Path()


class Pip(Ecosystem):
    # Last, since the other ecosystems' environments have a site-packages too.
    name, precedence = "pip", 9
    archive_noun, archive_endings = "a wheel", (".whl",)
    marks = ("pyvenv.cfg",)
    installs_into_others = True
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
        """Wheels go together, but several builds of one project make one set each."""
        wheels = {each.label: each for each in targets if isinstance(each, _Wheel)}.values()
        projects = grouped(wheels, lambda wheel: wheel.path.name.partition("-")[0].lower()).values()
        combined = [each for each in targets if not isinstance(each, _Wheel)]
        for index in range(max(map(len, projects), default=0)):
            chosen = [builds[min(index, len(builds) - 1)] for builds in projects]
            label = ", ".join(wheel.label for wheel in chosen)
            combined.append(Target(label, partial(read_wheels, [w.path for w in chosen], label)))
        return combined

    def leaves_gpu_libraries(self, analysis: Analysis) -> bool:
        """None of the vendor's wheels that it can use is there."""
        starts = analysis.catalog.gpu_package_names(self.name)
        needs = (need.name for package in analysis.subject.packages for need in package.depends)
        wanted = {name for name in needs if name.startswith(starts)}
        return not any(package.key in wanted for package in analysis.environment.closure)

    def may_still_come(self, wanted: Wanted, analysis: Analysis) -> str | None:
        needs = [need for package in analysis.environment.closure for need in package.depends]
        absent = {need.name for need in needs if not need.extra or need.name == wanted.provider}
        absent -= {package.key for package in analysis.source.packages}
        if wanted.provider in absent or (wanted.provider is None and absent):
            return "{names} may be in a wheel that was not given; check an installed environment"
        return None

    def install(self, analysis: Analysis, providers: Providers, scratch: Path) -> Source:
        from recipe_lint.ecosystems.pip.installing import install_wheels

        starts = analysis.catalog.gpu_package_names(self.name)
        prefix = str(install_wheels(analysis.source, starts, scratch))
        return read_venv(DiskTree("/", [prefix]), prefix, analysis.subject.label)

    def manages(self, prefix: str) -> bool:
        return True

    def installed_in(self, tree: DiskTree, prefix: str, folder: str) -> Sequence[Package]:
        return list(installed_distributions(tree, [folder]))


ECOSYSTEM = Pip()
