"""Recipes as they are really saved, and as they should not be."""

import pytest

from fixtures.cli import lint, run
from fixtures.packages import write

HEAD = "package:\n  name: demo\n  version: 1.0\nabout:\n"
RUNS = "self.__init__.__globals__.__builtins__.__import__('os').system('touch MARK')"


def test_crlf_and_a_byte_order_mark_change_nothing(either):
    clean = lint(".", cwd=either.drop("libcufft-dev").root)
    for path in [*either.root.glob("recipe/*"), *either.root.glob(".ci_support/*")]:
        write(path, b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert clean.code == 1 and lint(".", cwd=either.root).out == clean.out


@pytest.mark.parametrize(
    ("file", "line", "words"),
    [
        ("meta.yaml", "  summary: [a\n  home: b", "meta.yaml:6"),
        ("recipe.yaml", "\tsummary: a", "recipe.yaml:5"),
        ("meta.yaml", "  summary: {{ nothing }}", "meta.yaml:5: it cannot be rendered: 'nothing'"),
        ("recipe.yaml", "  summary: ${{ nothing }}", "recipe.yaml:5: it cannot be rendered"),
        ("meta.yaml", "{% for a in range(99999) %}" * 3 + "{% endfor %}" * 3, "meta.yaml:5"),
        ("meta.yaml", "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "meta.yaml:5"),
        ("meta.yaml", "  summary: {{ 'a' * 10**10 }}", "meta.yaml:5"),
        ("meta.yaml", "  summary: {{ os.system('touch MARK') }}", "meta.yaml:5"),
        ("meta.yaml", "  summary: {{ " + RUNS + " }}", "meta.yaml:5"),
        ("meta.yaml", "  summary: a  # [os.system('touch MARK')]", "meta.yaml:5: the selector"),
        ("meta.yaml", "  summary: {{ load_setup_py_data() }}", "reads or runs the package's"),
        ("recipe.yaml", "  summary: ${{ os.system('touch MARK') }}", "recipe.yaml:5"),
    ],
    ids=lambda value: value[:24].strip(),
)
def test_what_cannot_be_rendered_names_its_line(tmp_path, file, line, words):
    mark = tmp_path / "mark"
    recipe = write(tmp_path / "recipe" / file, f"{HEAD}{line.replace('MARK', str(mark))}\n")
    result = run(recipe)
    assert (result.code, mark.exists()) == (2, False) and words in result.err, result


def test_a_build_script_is_not_run_and_a_template_sees_no_variable(feedstock, tmp_path):
    mark = tmp_path / "mark"
    feedstock.edit("set -ex", f"touch {mark}; x=$(touch {mark})", "recipe/build.sh")
    feedstock.edit("name: jaxlib", "name: {{ environ.get('TOKEN', 'jaxlib') }}")
    found = lint(feedstock.root, env={"TOKEN": "secret"})
    assert (found.code, mark.exists(), "secret" in found.out) == (0, False, False)


def test_the_recipes_own_variants_and_outputs(tmp_path):
    recipe = """\
package: {name: demo-split, version: 1.0}
outputs:
  - name: libdemo
    requirements:
      host: [zlib]
  - name: demo-{{ flavour }}
    build:
      skip: true  # [py < 312]
    requirements:
      host: [python]
"""
    settings = "flavour: [a, b]\npython: ['3.11', '3.12']\nunused: [1, 2]\n"
    write(tmp_path / "conda_build_config.yaml", settings + "zip_keys: [flavour, python]\n")
    found = lint(write(tmp_path / "meta.yaml", recipe))
    names = [each["packages"][0]["name"] for each in found.reports]
    assert names == ["libdemo", "libdemo", "demo-b"]
    assert lint(tmp_path, "--package", "demo-b").report["variant"] == "flavour=b python=3.12"


def test_nothing_for_linux_is_no_pass(feedstock):
    for path in feedstock.root.glob(".ci_support/linux*"):
        path.unlink()
    result = run(feedstock.root)
    assert result.code == 2 and "no Linux variant" in result.out + result.err
    assert "there is no file" in run(feedstock.root, "-m", "absent.yaml").err


def test_the_renderer_starts_as_our_python_does_but_templates_see_no_variable(tmp_path):
    """A Python of a cluster starts only with LD_LIBRARY_PATH. This one fails without it."""
    spy = "import os; 'LD_LIBRARY_PATH' in os.environ or os._exit(127)"
    variables = {"PYTHONPATH": write(tmp_path / "spy/sitecustomize.py", spy).parent}
    variables["LD_LIBRARY_PATH"] = "/modules/lib"
    unset = "{% if environ.get('LD_LIBRARY_PATH') %}{{ seen }}{% endif %}"
    recipe = write(tmp_path / "recipe/meta.yaml", f"{HEAD}  summary: a{unset}\n")
    assert lint(recipe, env=variables).report["packages"][0]["name"] == "demo"


def test_a_recipe_that_ends_the_renderer_spoils_no_other(tmp_path):
    greedy = write(
        tmp_path / "a/recipe.yaml",
        HEAD + "  summary: ${{ ('a' * 90000000) | list | sort | length }}\n",
    )
    modest = write(tmp_path / "b/recipe.yaml", HEAD + "  summary: fine\n")
    first, second, third = lint(modest, greedy, write(tmp_path / "c/meta.yaml", HEAD)).reports
    assert "cannot be rendered within" in second["error"]
    assert first["stages"]["static"] == third["stages"]["static"] == "passed"


def test_a_recipe_has_the_whole_limit_on_memory_to_itself(tmp_path):
    hoard = "{% set n = namespace() %}{% set n.self = n %}{% set n.text = 'a' * 550000000 %}"
    recipes = [write(tmp_path / name / "meta.yaml", hoard + HEAD) for name in "ab"]
    assert lint(*recipes).code == 0
