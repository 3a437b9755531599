"""A built package, held against its own recipe."""

import json
import shutil

import pytest

from fixtures.channel import write_channel
from fixtures.cli import lint
from fixtures.compiler import extension, library
from fixtures.feedstock import variant
from fixtures.packages import SITE, CondaPackage, write
from fixtures.small_jax import OTHER_LIBRARIES

HEAD = "package:\n  name: demo\n  version: '1.0'\n"
NEEDS_ZLIB = HEAD + "requirements:\n  run:\n    - zlib\n"


def embed(package, text=HEAD, file="meta.yaml.template", script=None, **settings):
    write(package / f"info/recipe/{file}", text)
    name = "variant_config.yaml" if file == "recipe.yaml" else "conda_build_config.yaml"
    write(package / f"info/recipe/{name}", variant(**settings))
    if script:
        write(package / "info/recipe/build.sh", script)
    return package


@pytest.fixture
def cuda(tmp_path):
    return CondaPackage(tmp_path / "demo", build="cuda129_0").add("__cuda")


@pytest.mark.parametrize("file", ["meta.yaml.template", "recipe.yaml"])
def test_a_run_dependency_that_the_package_lacks(package, file):
    finding = lint(embed(package, NEEDS_ZLIB, file).extracted()).finding("recipe-mismatch")
    line = {"file": file.removesuffix(".template"), "line": 6, "text": "- zlib"}
    assert (finding["severity"], finding["recipe"]) == ("error", line)
    lint(package.add("zlib >=1.3").extracted()).assert_clean("recipe-mismatch")


def test_declared_contents(package):
    contents = "lib: [demo]\n      files:\n        not_exists: [lib/*.a]"
    embed(package, f"{HEAD}tests:\n  - package_contents:\n      {contents}\n", "recipe.yaml")
    assert "has demo, which the package lacks" in lint(package.extracted()).findings[0]["message"]
    library(package / "lib/libdemo.so.1")
    lint(package.extracted()).assert_clean("recipe-mismatch")
    write(package / "lib/libdemo.a")
    assert "lib/libdemo.a" in lint(package.extracted()).finding("recipe-mismatch")["message"]


def test_declared_contents_of_a_noarch_package(package):
    package.index |= {"subdir": "noarch", "noarch": "python"}
    contents = "tests:\n  - package_contents:\n      files: [site-packages/demo/a.h]\n"
    assert lint(embed(package, HEAD + contents, "recipe.yaml").extracted()).code == 1
    write(package / "site-packages/demo/a.h")
    lint(package.extracted()).assert_clean("recipe-mismatch")


def test_an_installed_package_finds_its_recipe_in_the_package_cache(package, tmp_path):
    prefix = package.install(tmp_path / "prefix")
    assert "--recipe" in lint(prefix, "--package", "demo").unchecked("recipe-mismatch")
    record = next(prefix.glob("conda-meta/*.json"))
    cached = {"extracted_package_dir": str(embed(package, NEEDS_ZLIB).extracted())}
    write(record, json.dumps(json.loads(record.read_text()) | cached))
    assert lint(prefix, "--package", "demo").errors == ["recipe-mismatch"]
    package.index["build"] = "another_1"
    package.extracted()
    assert lint(prefix, "--package", "demo").errors == []


def test_a_recipe_that_is_given(package, tmp_path):
    recipe = write(tmp_path / "recipe/meta.yaml", NEEDS_ZLIB)
    assert lint(package.extracted(), "--recipe", recipe.parent).errors == ["recipe-mismatch"]
    write(recipe, NEEDS_ZLIB.replace("demo", "other"))
    assert "makes no package named demo" in lint(package.root, "--recipe", recipe).err


BRANCHES = """\
if [[ "$target_platform" == linux-aarch64 ]]; then
  export TORCH_CUDA_ARCH_LIST="9.0"
else
  export TORCH_CUDA_ARCH_LIST="7.5;9.0+PTX"
fi
"""
CMAKE = "cmake -DCMAKE_CUDA_ARCHITECTURES='{}' ."


@pytest.mark.parametrize(
    ("script", "built", "verdict"),
    [
        (BRANCHES, "sm_75 sm_90 compute_90", None),
        (BRANCHES, "sm_90 compute_90", "error"),
        (BRANCHES, "sm_75 sm_90", "warning"),
        (CMAKE.format("90-real;120"), "sm_90 sm_120 compute_120", None),
        (CMAKE.format("90-real;120"), "sm_90 sm_120a", "warning"),
        (CMAKE.format("90-real"), "sm_90a", None),
        (CMAKE.format("90a-real"), "sm_90", "warning"),
        ('CMAKE_CUDA_ARCHS="72-real;80-real"', "sm_72 sm_80", "warning"),
        ('CMAKE_CUDA_ARCHS="70-real;72-real"', "sm_70 sm_72", None),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_gpu_code_against_this_variants_list(cuda, script, built, verdict):
    library(embed(cuda, script=script) / "lib/libdemo.so", gpu=built.split())
    found = lint(cuda.extracted())
    if verdict:
        finding = found.finding("gpu-arch-missing")
        assert (finding["severity"], finding["recipe"]["file"]) == (verdict, "build.sh")
    else:
        found.assert_clean("gpu-arch-missing")


def test_a_list_that_a_macro_passes_on(cuda):
    macro = "{% macro option(text) %}-D{{ text }}{% endmacro %}\n"
    script = (
        "build:\n  script: cmake {{ option('CMAKE_CUDA_ARCHITECTURES=\"80-real;86-real\"') }}\n"
    )
    library(embed(cuda, macro + HEAD + script) / "lib/libdemo.so", gpu=["sm_86"])
    assert "sm_80" in lint(cuda.extracted()).finding("gpu-arch-missing")["message"]


def test_a_jetson_takes_only_its_own_code(cuda):
    library(cuda / "lib/libdemo.so", gpu=["sm_80", "sm_86"])
    assert [lint(cuda.extracted(), "--gpu-arch", each).code for each in ("8.7", "8.9")] == [1, 0]


@pytest.mark.parametrize(
    ("file", "section", "is_optional"),
    [
        ("meta.yaml", "build: {missing_dso_whitelist: ['*/libz.so*']}", True),
        ("recipe.yaml", "build: {dynamic_linking: {missing_dso_allowlist: [libz.*]}}", True),
        ("meta.yaml", "build: {ignore_run_exports: [libzlib]}", True),
        ("recipe.yaml", "requirements: {ignore_run_exports: {from_package: [zlib]}}", True),
        ("meta.yaml", "build: {missing_dso_whitelist: ['*']}", False),
        ("meta.yaml", "build: {ignore_run_exports: [openssl]}", False),
    ],
)
def test_a_plugins_library_that_the_recipe_calls_optional(package, file, section, is_optional):
    plugin = embed(package, f"{HEAD}{section}\n", file) / "lib/plugins/libfast.so"
    library(plugin, links=["libz.so.1"], runpath="$ORIGIN/..")
    found = lint(package.extracted())
    assert found.errors == ([] if is_optional else ["library-missing"])
    assert ("libz.so.1" in [each["name"] for each in found.report["left_out"]]) == is_optional


@pytest.mark.usefixtures("no_user_settings")
def test_an_ignored_export_that_only_the_channel_knows(package, tmp_path):
    library((other := CondaPackage(tmp_path / "other", "other-runtime")) / "lib/libother.so.6")
    options = "--solve", "-c", write_channel(tmp_path / "channel", [other])
    library(package / "lib/plugins/libfast.so", links=["libother.so.6"], runpath="$ORIGIN/..")
    assert lint(package.conda(), *options).errors == ["library-missing"]
    embed(package, HEAD + "build: {ignore_run_exports: [other-runtime]}\n")
    lint(package.conda(), *options).assert_clean("library-missing", "dependency-undeclared")


def test_an_ignored_export_does_not_excuse_what_an_import_needs(package):
    embed(package, HEAD + "build: {ignore_run_exports: [_openmp_mutex]}\n")
    extension(package / SITE / "demo/_core.so", links=["libgomp.so.1"], rpath="$ORIGIN/../../..")
    fix = lint(package.extracted()).finding("library-missing")["fix"]
    assert fix.startswith("take _openmp_mutex out of ignore_run_exports")


def test_the_fix_is_the_host_package_that_exports_the_pin(cuda):
    embed(cuda, HEAD + "requirements:\n  host:\n    - zlib\n")
    library(cuda / "lib/libdemo.so", links=["libcufft.so.11"], rpath="$ORIGIN")
    finding = lint(cuda.extracted()).finding("cuda-library-missing")
    assert finding["fix"].startswith("add libcufft-dev to requirements.host")
    assert finding["recipe"] == {"file": "meta.yaml", "line": 5, "text": "host:"}


def test_a_gpu_dependency_that_nothing_uses(cuda):
    library(cuda / "lib/libdemo.so", links=["libcufft.so.11"], rpath="$ORIGIN")
    lint(cuda.add("libcufft").extracted()).assert_clean("dependency-unused")
    found = lint(cuda.add("libnpp").extracted())
    assert (found.code, found.finding("dependency-unused")["about"]) == (0, ["libnpp"])
    finding = lint(cuda.drop("libcufft", "libnpp").add("cuda-toolkit").extracted()).findings[0]
    assert finding["message"].endswith("all of cuda-toolkit, and uses only libcufft")


def test_a_library_whose_name_is_put_together_is_used(cuda):
    source = "#include <dlfcn.h>\nvoid *f(char *name) { return dlsym(dlopen(name, 1), FUNCTION); }"
    for function, unused in [("cufftDestroy", []), ("cufftDestroy(plan)", [["libcufft"]])]:
        text = source.replace("FUNCTION", f'"{function}"')
        library(cuda / "lib/libdemo.so", text, gpu=["sm_80"])
        assert [f["about"] for f in lint(cuda.add("libcufft").extracted()).findings] == unused


def test_quick_judges_the_dependencies(jaxlib):
    jaxlib.add(*OTHER_LIBRARIES)
    assert lint(jaxlib.extracted(), "--quick").code == 0
    found = lint(jaxlib.drop("libcusolver-dev", "cuda-nvcc-tools").extracted(), "--quick")
    assert sorted(found.errors) == ["cuda-library-missing", "cuda-tool-missing"]


def test_a_recipe_that_cannot_be_rendered_spoils_no_other_rule(jaxlib):
    shutil.rmtree(jaxlib / "info/recipe")
    found = lint(embed(jaxlib, "package:\n  name: {{ 1 / 0 }}\n").extracted())
    found.assert_clean("pjrt-plugin-missing")
    assert "meta.yaml:2" in found.unchecked("recipe-mismatch")


def test_a_placeholder_is_printed_short(package):
    prefix = "/home/builder/_h_env" + "_placehold" * 20
    library(package / "lib/libdemo.so", runpath=f"{prefix}/lib")
    found = lint(package.extracted())
    assert "_h_env_placehold.../lib" in found.out and "_placehold_placehold" not in found.out
