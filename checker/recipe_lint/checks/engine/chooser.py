"""The subjects of each target of a run. Many outputs of one build share most of their packages."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from recipe_lint.checks.engine.gpu_users import gpu_users
from recipe_lint.checks.engine.subjects import choose_packages
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.report import LeftOut
from recipe_lint.model.source import Source
from recipe_lint.support.errors import NothingAppliesError

Groups = list[list[Package]]


class Chooser:
    def __init__(self, options: Options, catalog: Catalog, request: ElfRequest) -> None:
        self._options, self._catalog, self._request = options, catalog, request
        self._uses_gpu: dict[Package, bool] = {}
        self._first_targets: dict[Hashable, str] = {}

    def groups(self, source: Source, names: Sequence[str], whole: bool) -> Groups:
        """Of an environment: its frameworks, and with `whole` all else that uses a GPU."""
        catalog = self._catalog
        if names or not source.installed:
            return choose_packages(source, catalog, names)
        if whole and not self._options.demands:
            return choose_packages(source, catalog, (), self._users(source, source.in_use()))
        # A demand is made of the named package if that uses a GPU, or else of the frameworks.
        own = [] if source.quick else self._users(source, source.own_packages)
        return choose_packages(source, catalog, [package.name for package in own])

    def without_repeats(self, source: Source, groups: Groups) -> tuple[Source, Groups]:
        """Without the subjects that an earlier target has, which the source then names."""
        new, left_out = [], []
        for packages in groups:
            if (first := self._first_target(source, packages)) == source.label:
                new.append(packages)
            else:
                left_out.append(LeftOut(packages[0].name, f"it is reported under {first}"))
        if not new:
            raise NothingAppliesError(left_out[0].reason)
        return replace(source, left_out=(*source.left_out, *left_out)) if left_out else source, new

    def _users(self, source: Source, packages: Sequence[Package]) -> list[Package]:
        unread = [package for package in packages if package not in self._uses_gpu]
        found = gpu_users(source, self._catalog, self._request, unread)
        self._uses_gpu |= {package: package in found for package in unread}
        return [package for package in packages if self._uses_gpu[package]]

    def _first_target(self, source: Source, packages: Sequence[Package]) -> str:
        framework = self._catalog.framework_of(packages[0].name)
        fronts = (each for each in source.members if framework and each.key in framework.companions)
        key = source.identity([*packages, *fronts])
        return self._first_targets.setdefault(key, source.label) if key else source.label
