"""A recipe's source with its variant files, and the outputs that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from recipe_lint.ecosystems.conda.recipes import meta_yaml, recipe_yaml
from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles
from recipe_lint.ecosystems.conda.recipes.rendering import NamedText, render_recipe
from recipe_lint.model.recipe import Recipe
from recipe_lint.support.errors import CheckError
from recipe_lint.support.yaml_nodes import parse_yaml


class Variant(NamedTuple):
    label: str
    outputs: list[Recipe]


@dataclass(frozen=True)
class RecipeSource:
    files: RecipeFiles
    # Each stands for variants of its own. The recipe's own files only fill their gaps.
    variant_files: Sequence[NamedText]
    defaults: Sequence[NamedText] = ()
    # Taken from a built package, the variant has only the settings of the output of this name.
    made: str | None = None
    _rendered: dict[object, list[Variant]] = field(default_factory=dict)

    def variants(self, settings: Mapping[str, str] | None = None) -> list[Variant]:
        """Raises CheckError."""
        key = tuple((settings or {}).items())
        if key not in self._rendered:
            self._rendered[key] = self._render(settings or {})
        return self._rendered[key]

    def outputs_with(self, index: int, settings: Mapping[str, str]) -> list[Recipe]:
        return self.variants(settings)[index].outputs

    def _render(self, settings: Mapping[str, str]) -> list[Variant]:
        files = self.files
        if "\0" in files.text:
            raise CheckError(f"{files.shown}:1: this is not UTF-8 text; save it as UTF-8")
        is_rattler = files.name == "recipe.yaml"
        if is_rattler:
            parse_yaml(files.text.encode(), files.shown)  # Our words for a typing error are better.
        renderings = render_recipe(
            files, self.variant_files, self.defaults, settings, bool(self.made)
        )
        if is_rattler:
            outputs = [
                recipe_yaml.Output(output["recipe"], each["variant"], output["used"])
                for each in renderings
                for output in each["outputs"]
            ]
            made = iter(recipe_yaml.recipes(outputs, files))
            found = [[next(made) for _ in each["outputs"]] for each in renderings]
        else:
            found = [list(meta_yaml.outputs(each, files)) for each in renderings]
        return [
            Variant(
                renderings[index]["label"],
                [replace(each, with_settings=partial(self.outputs_with, index)) for each in own],
            )
            for index, own in enumerate(found)
        ]
