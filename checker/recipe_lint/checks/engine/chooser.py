"""Which packages of a source are its subjects. No demand and no command changes the choice."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from recipe_lint.checks.engine.gpu_users import gpu_users, may_be_binary
from recipe_lint.checks.engine.metapackages import with_contents
from recipe_lint.checks.engine.subjects import Group, as_groups, make_subject, named
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.package import Package
from recipe_lint.model.report import LeftOut
from recipe_lint.model.requirement import canonical
from recipe_lint.model.source import Source
from recipe_lint.support.errors import NothingAppliesError
from recipe_lint.support.text import matches


class Chooser:
    """It remembers what it has read, since the outputs of one build share most packages."""

    def __init__(self, catalog: Catalog, request: ElfRequest) -> None:
        self._catalog, self._request = catalog, request
        self._uses_gpu: dict[Package, bool] = {}
        self._first_targets: dict[Hashable, str] = {}

    def families(self, source: Source, names: Sequence[str]) -> list[list[Group]]:
        """The subjects, by what the user asked about: a name, an environment or an archive."""
        catalog = self._catalog
        if names:
            at_hand = dict.fromkeys(source.packages, source)
            given = (named(source, catalog, name) for name in names)
            asked = [with_contents(each, at_hand, catalog, self._request) for each in given]
        elif source.installed:
            asked = [self.of_environment(source)]
        else:
            asked = [[package] for package in source.in_use()]
        if not any(asked):
            known = ", ".join(framework.packages[0] for framework in catalog.frameworks)
            aside = "".join(f". Left out: {name}, {reason}" for name, reason in source.left_out)
            raise source.nothing_to_check(
                f"nothing to check: it has none of the packages that the rules know ({known}); "
                f"name one with --package NAME{aside}"
            )
        return [as_groups(source, catalog, packages) for packages in asked]

    def names_in(self, source: Source, names: Sequence[str], beside: Iterable[Source]) -> list[str]:
        """What `--package` means for one archive, if it names archives of the same run."""
        families = self._among(names, beside)
        meant = {each.packages[0].key for family in families.values() for each in family}
        own = [package.name for package in source.packages if package.key in meant]
        if own := own + [name for name, family in families.items() if not family]:
            return own
        raise NothingAppliesError("--package names another")

    def is_beside_gpu_build(
        self, source: Source, names: Sequence[str], beside: Iterable[Source]
    ) -> bool:
        """Whether each name that leads to this archive also leads to one with a GPU label."""

        def is_labelled(each: Source) -> bool:
            return make_subject(each, each.packages, self._catalog, self._request).uses_gpu

        key, families = source.packages[0].key, self._among(names, beside).values()
        own = [family for family in families if any(x.packages[0].key == key for x in family)]
        return bool(own) and all(any(map(is_labelled, family)) for family in own)

    def _among(self, names: Sequence[str], beside: Iterable[Source]) -> dict[str, list[Source]]:
        """By name: the archives that have it, with those that they stand for."""
        at_hand, families = {each.packages[0]: each for each in beside}, {}
        for name in names:
            given = [package for package in at_hand if package.key == canonical(name)]
            meant = with_contents(given, at_hand, self._catalog, self._request)
            families[name] = [at_hand[package] for package in meant]
        return families

    def of_environment(self, source: Source) -> list[Package]:
        """Its frameworks, the package whose path was given, and all else that uses a GPU."""
        catalog, present = self._catalog, source.in_use()
        frameworks = [package for package in present if catalog.framework_of(package.name)]
        companions = [name for each in catalog.frameworks for name in each.companions]
        own = [each for each in source.own_packages if not matches(each.key, companions)]
        own = [each for each in own if _has_code(each, source, python_counts=bool(frameworks))]
        return [*frameworks, *own, *(() if source.quick else self._users(source, present))]

    def without_repeats(self, source: Source, groups: list[Group]) -> tuple[Source, list[Group]]:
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


def _has_code(package: Package, source: Source, python_counts: bool) -> bool:
    """Documentation and a tree of links are no subjects. Pure Python on a framework is one."""
    files = (path for path, listed in package.files.items() if not listed.is_link)
    return any(
        may_be_binary(path, source) or (python_counts and path.endswith(".py")) for path in files
    )
