"""A derivation as a recipe: its inputs as requirements, and its flags and phases as the script."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from recipe_lint.ecosystems.interface import Recipes
from recipe_lint.ecosystems.nix.derivations import Derivation, Derivations, read_derivations
from recipe_lint.ecosystems.nix.phases import line_of, script_of
from recipe_lint.ecosystems.nix.store import NAME_PARTS, STORE_NAME
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe, Script, Unbuilt, in_turn
from recipe_lint.model.requirement import Platform, Requirement, canonical
from recipe_lint.model.source import Source, Target
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError
from recipe_lint.support.versions import VersionRange, comparable, release

_TOOLS = ("nativeBuildInputs", "propagatedNativeBuildInputs", "depsBuildBuild")
_PROPAGATED = "propagatedBuildInputs"
_LIBRARIES = ("buildInputs", _PROPAGATED)
_MOST_STAGES = 4


class OneVersion(VersionRange):
    def __contains__(self, version: str) -> bool:
        return not self.text or comparable(release(version)) == comparable(release(self.text))


class NixRecipes(Recipes):
    def targets(self, file: Path, variant_files: Sequence[Path]) -> list[Target]:
        if variant_files:
            raise CheckError("a derivation has no variants for -m to choose from")
        targets = []
        for recipe in _recipes_in(file):
            package = _package(recipe)
            unbuilt = Unbuilt(str(file), "")
            targets.append(Target.of_recipe(f"{file} ({package})", package, unbuilt, (), Path()))
        return targets

    def recipe_for(
        self, package: Package, file: Path, variant_files: Sequence[Path]
    ) -> Recipe | None:
        return next((x for x in _recipes_in(file) if canonical(x.name) == package.key), None)

    def with_run_dependencies(
        self, source: Source, catalog: Catalog, channels: Sequence[str] | None
    ) -> Source:
        return source  # A derivation names them all.


def _package(recipe: Recipe) -> Package:
    return Package(
        recipe.name,
        recipe.version,
        "nix",
        platform=recipe.platform,
        depends=recipe.run,
        read_recipe=lambda: recipe,
    )


def _recipes_in(file: Path) -> list[Recipe]:
    derivations = read_derivations(file)
    return [as_recipe(each, derivations, file.name) for each in derivations.roots]


def as_recipe(derivation: Derivation, derivations: Derivations, file: str) -> Recipe:
    inputs = _Inputs(derivations)
    stages, gaps = inputs.stages_of(derivation)
    scripts = [script_of(each, file) for each in stages]

    def listed(keys: Sequence[str], among: Sequence[Derivation]) -> list[Requirement]:
        texts = ((each, each.attributes.get(key, "")) for each in among for key in keys)
        return [need for each, text in texts for need in inputs.named_in(text, each)]

    # A path that a flag or a phase names is at hand, and in the last stage may stay in the output.
    named = [
        inputs.named_in("\n".join(c.text for c in script.commands if not c.is_message), stage)
        for stage, script in zip(stages, scripts, strict=True)
    ]
    script = in_turn([Script(gaps=gaps), *scripts])
    own = _requirement(f"{'0' * 32}-{derivation.attributes.get('name') or 'unnamed'}")
    machine, _, system = derivation.system.partition("-")
    lists = ((key, each.attributes.get(key)) for each in stages for key in (*_TOOLS, *_LIBRARIES))
    return Recipe(
        name=derivation.attributes.get("pname") or own.name,
        version=derivation.attributes.get("version") or own.range.text,
        platform=Platform(system, machine) if system else Platform(),
        tools=_unique(listed(_TOOLS, stages)),
        host=_unique([*listed(_LIBRARIES, stages), *(need for each in named for need in each)]),
        run=_unique([*listed([_PROPAGATED], [derivation]), *named[-1]]),
        script=script,
        lines=(
            *(line_of(key, text, file) for key, text in lists if text),
            *(command.line for command in script.commands),
        ),
    )


def _unique(needs: Iterable[Requirement]) -> tuple[Requirement, ...]:
    unique = tuple({need.text: need for need in needs}.values())
    if len(unique) > limits.DEPENDENCIES:
        raise CheckError(f"it has more inputs than the limit of {limits.DEPENDENCIES}")
    return unique


def _requirement(path: str) -> Requirement:
    match = NAME_PARTS.fullmatch(path[:255])
    name, version, _ = match.groups("") if match else (path[33:255], "", "")
    return Requirement(canonical(name), path[33:255], OneVersion(version))


class _Inputs:
    def __init__(self, derivations: Derivations) -> None:
        self._find = derivations.find
        self._makers: dict[str, Derivation] = {}
        self._read: set[str] = set()

    def _maker(self, path: str, user: Derivation) -> Derivation | None:
        if user.file not in self._read:
            self._read.add(user.file)
            found = filter(None, map(self._find, user.inputs[: limits.DEPENDENCIES]))
            self._makers |= {output: each for each in found for output in each.outputs}
        return self._makers.get(path)

    def stages_of(self, derivation: Derivation) -> tuple[list[Derivation], tuple[str, ...]]:
        """The builds that make its source, then itself; and why there may be more.

        jaxlib, for one, only installs the wheel that another derivation builds with Bazel.
        """
        stages = [derivation]
        while len(stages) < _MOST_STAGES:
            path = next(iter(re.findall(STORE_NAME, stages[0].attributes.get("src", ""))), "")
            maker = self._maker(path, stages[0])
            if not maker or maker.is_fetched:
                # A download is a file or a tree of its own, and not one file in another's output.
                is_built = not maker and path and f"{path}/" in stages[0].attributes["src"]
                advice = "give the .drv in its store, or the JSON of `nix derivation show -r`"
                return stages, (f"{path[33:]} builds its source; {advice}",) * bool(is_built)
            stages.insert(0, maker)
        return stages, ()

    def named_in(self, text: str, user: Derivation) -> list[Requirement]:
        seen = set(user.outputs)
        return list(map(_requirement, self._with_members(text, user, seen, 0)))

    def _with_members(
        self, text: str, user: Derivation, seen: set[str], depth: int
    ) -> Iterator[str]:
        """A `symlinkJoin` stands for the paths that it joins."""
        for path in re.findall(STORE_NAME, text):
            if path in seen:
                continue
            seen.add(path)
            maker = self._maker(path, user) if depth < _MOST_STAGES else None
            if maker and (members := maker.attributes.get("paths")):
                yield from self._with_members(members, maker, seen, depth + 1)
            else:
                yield path
