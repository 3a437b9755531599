"""recipe.yaml and meta.yaml, into the recipe model. Nothing of a recipe is ever run."""
