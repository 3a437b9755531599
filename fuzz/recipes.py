"""Build scripts, and recipes once they are rendered. Jinja and rattler-build are not ours.

The first byte chooses what the rest stands for.
"""

from fixtures.feedstock import BUILD_SH, variant
from recipe_lint.checks.arch_lists import ArchSettings, _settings
from recipe_lint.ecosystems.conda.recipes import meta_yaml, recipe_yaml
from recipe_lint.ecosystems.conda.recipes.embedded import _from_conda_build
from recipe_lint.ecosystems.conda.recipes.files import RecipeFiles, as_text
from recipe_lint.ecosystems.conda.recipes.variants import VariantFile, variants
from recipe_lint.model.recipe import Recipe
from recipe_lint.shell.options import options_in
from recipe_lint.support.yaml_nodes import parse_yaml, plain

_VARIANT = {"target_platform": "linux-64", "cuda_compiler_version": "12.9", "cudnn": "9"}
_META = """\
package: {name: demo, version: PKG_VERSION_LATER}
build: {number: 1, script_env: [A=b], run_exports: {weak: [demo >=1]}, ignore_run_exports: [a]}
outputs:
  - name: demo
    script: build.sh
    requirements: {build: [gxx 14.1 h0_0], host: [cudnn], run: [libdemo 1.0], run_constrained: [b]}
  - name: libdemo
    requirements: [zlib]
    build: {script: ['cmake -DCUDAARCHS="75;80"', make], missing_dso_whitelist: ['*/a.so']}
"""
_RENDERED = """\
package: {name: demo, version: '1.0'}
build:
  script: {content: ['export CUDAARCHS=80', '. $RECIPE_DIR/build.sh'], env: {A: b}}
  variant: {down_prioritize_variant: -1}
requirements:
  run: [{pin_subpackage: {name: a}}, 'b >=1']
  ignore_run_exports: {by_name: [c]}
tests:
  - package_contents: {lib: ['{a,b}'], files: {not_exists: ['a/**/b']}, site_packages: [a.b]}
"""
_SEEDS = [
    (0, BUILD_SH),
    (
        0,
        'f() { local a=("${b[@]}" $(x `y`)); return; }\nfor a in 1 2; do f ${a%.*} || exit; done',
    ),
    (
        0,
        "cat <<-'E' | tee >&2\n$a\nE\nwhile read a; do (( a++ )); done\nbash $RECIPE_DIR/build.sh",
    ),
    (0, '[[ ! ( $a =~ ^1 || -z "${b+x}" ) && ${c//./} -ge 12 ]] && { CUDAARCHS+=";${d:0:2}"; }'),
    (1, _META),
    (2, _RENDERED),
    (3, _META),
    (4, variant() + "a: [1, 2]\nb: [{if: linux, then: [3, 4]}]\nzip_keys: [[a, b]]\n"),
]


def seeds() -> list[bytes]:
    return [bytes([kind]) + text.encode() for kind, text in _SEEDS]


def parse(data: bytes) -> None:
    if not data:
        return
    kind, text = data[0] % 5, as_text(data[1:])
    script, recipe = (text, _META) if kind == 0 else (BUILD_SH, text)
    files = RecipeFiles({"meta.yaml": recipe, "build.sh": script}, "meta.yaml")
    if kind < 2:
        numbers = list(range(1, recipe.count("\n") + 2))
        found = meta_yaml.outputs({"text": recipe, "numbers": numbers, "variant": _VARIANT}, files)
    elif kind == 2 and "{{" not in text and "{%" not in text:  # Else the worker would start.
        output = recipe_yaml.Output(plain(parse_yaml(text.encode(), "r")), _VARIANT, _VARIANT)
        found = recipe_yaml.recipes([output], files)
    elif kind == 3:
        found = [_from_conda_build(Recipe(), text)]
    else:
        found = []
        # A selector is Jinja's work, and only the worker has limits for it.
        variants(VariantFile("v", text.replace("#", "").replace("**", "")), [], "a b python")
    for each in found:
        each.line_naming("demo")
        each.allows_missing("a.so")
        options_in(each.script)
        list(_settings(each, ArchSettings(("CUDAARCHS", "CAPABILITIES"))))
