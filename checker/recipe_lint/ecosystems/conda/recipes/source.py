"""A recipe's source with its variant files, and the outputs that they make."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from recipe_lint.ecosystems.conda.recipes import meta_yaml, recipe_yaml
from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles, child
from recipe_lint.ecosystems.conda.recipes.rendering import NamedText, Rendering, render_recipe
from recipe_lint.ecosystems.conda.spelling import platform_of, require_utf8
from recipe_lint.model.recipe import Recipe
from recipe_lint.support.errors import CheckError
from recipe_lint.support.groups import grouped
from recipe_lint.support.yaml_nodes import parse_yaml


class Variant(NamedTuple):
    label: str
    outputs: Sequence[Recipe] = ()
    # Why it cannot be rendered.
    problem: str | None = None
    settings: Mapping[str, str] = {}


@dataclass(frozen=True)
class RecipeSource:
    files: RecipeFiles
    # Each stands for variants of its own. The recipe's own files only fill their gaps.
    variant_files: Sequence[NamedText]
    defaults: Sequence[NamedText] = ()
    # Taken from a built package, the variant has only the settings of the output of this name.
    made: str | None = None
    # In a feedstock: by target platform, where it is built. The others are built natively.
    build_platforms: Mapping[str, str] | None = None
    _rendered: dict[object, list[Variant]] = field(default_factory=dict)

    def variants(self) -> list[Variant]:
        """Raises CheckError if none can be rendered."""
        variants = self._with({})
        if all(each.problem for each in variants):
            first = variants[0]
            which = f" (variant {first.label})" if first.label and not self.made else ""
            raise CheckError(f"{first.problem}{which}")
        return variants

    def all_builds(self) -> list[Recipe]:
        return [output for variant in self.variants() for output in variant.outputs]

    def outputs_with(self, index: int, settings: Mapping[str, str]) -> Sequence[Recipe]:
        """The outputs of the variants that have these settings and are most like this one."""
        own = self.variants()[index].settings
        target = own["target_platform"]
        alike = (each for each in self.variants() if each.settings.get("target_platform") == target)
        if having := [each for each in alike if each.settings.items() & settings.items()]:
            by_shared = grouped(having, lambda each: len(each.settings.items() & own.items()))
            return [output for each in by_shared[max(by_shared)] for output in each.outputs]
        variant = self._with(settings)[index]
        if variant.problem:
            raise CheckError(variant.problem)
        return variant.outputs

    def _with(self, settings: Mapping[str, str]) -> list[Variant]:
        key = tuple(settings.items())
        if key not in self._rendered:
            self._rendered[key] = self._render(settings)
        return self._rendered[key]

    def _render(self, settings: Mapping[str, str]) -> list[Variant]:
        files = self.files
        require_utf8(files.text, files.shown)
        is_rattler = files.name == "recipe.yaml"
        # Our words for a typing error are better than rattler-build's.
        root = parse_yaml(files.text.encode(), files.shown) if is_rattler else None
        is_single = not child(root, "outputs")
        request = {"files": self.variant_files, "defaults": self.defaults, "settings": settings}
        renderings = render_recipe(
            files, **request, build_platforms=self.build_platforms, is_partial=bool(self.made)
        )
        outputs = [
            recipe_yaml.Output(output["recipe"], each["variant"], output["used"], is_single)
            for each in renderings
            for output in each.get("outputs", ())
        ]
        made = iter(recipe_yaml.recipes(outputs, files) if is_rattler else ())
        return [self._variant(index, each, made) for index, each in enumerate(renderings)]

    def _variant(self, index: int, rendering: Rendering, made: Iterator[Recipe]) -> Variant:
        """`made` has the outputs of a recipe.yaml, those of this variant next."""
        label, settings = rendering["label"], rendering.get("variant", {})
        if "problem" in rendering:
            return Variant(label, problem=rendering["problem"])
        try:
            if "outputs" in rendering:
                outputs = [next(made) for _ in rendering["outputs"]]
            else:
                outputs = list(meta_yaml.outputs(rendering, self.files))
        except CheckError as error:
            return Variant(label, problem=str(error))
        builder, channels = settings.get("build_platform"), settings.get("channel_sources", "")
        in_variant = partial(
            replace,
            build_platform=platform_of(builder) if builder else None,
            channels=tuple(channels.replace(",", " ").split()),
            with_settings=partial(self.outputs_with, index),
        )
        return Variant(label, [in_variant(each) for each in outputs], None, settings)
