"""The recipes that published packages carry, whole and with one line removed."""

import pytest
from conda_package_handling.api import extract

from fixtures import published
from fixtures.cli import lint
from fixtures.feedstock import without_last
from fixtures.packages import write

pytestmark = pytest.mark.real


def recipe_of(archive, folder):
    extract(str(archive), str(folder), "info" if archive.suffix == ".conda" else None)
    return folder / "info/recipe"


@pytest.mark.parametrize("name", published.CORPUS)
def test_the_corpus_has_no_error_in_its_recipes(name, tmp_path):
    found = lint(recipe_of(published.archive(name), tmp_path))
    assert (found.code, found.errors) == (0, []), found


@pytest.mark.parametrize(
    ("version", "file"), [("0.9.2", "recipe.yaml"), ("0.5.0", "meta.yaml.template")]
)
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("libcusolver-dev", "cuda-library-missing"),
        ("cuda-nvcc-tools", "cuda-tool-missing"),
        ("__cuda", "cuda-marker-missing"),
        ("the plugin wheels", "pjrt-plugin-missing"),
    ],
)
def test_one_line_removed(version, file, name, rule, tmp_path):
    recipe = recipe_of(published.corpus_archive(f"jaxlib-{version}-cuda"), tmp_path)
    if rule == "pjrt-plugin-missing":
        file, expected = "build.sh", "dist/jaxlib-"
        lines = (recipe / file).read_text().splitlines(keepends=True)
        text = "".join(":\n" if "dist/jax_cuda" in each else each for each in lines)
    else:
        text, expected = without_last((recipe / file).read_text(), name), "run:"
    write(recipe / file, text)
    line = lint(recipe).finding(rule)["recipe"]
    assert line["file"] == file.removesuffix(".template")
    assert expected in line["text"] == text.splitlines()[line["line"] - 1].strip()
