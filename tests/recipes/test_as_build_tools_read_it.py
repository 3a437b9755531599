"""A feedstock's settings, selectors and templates mean to us what they mean to its build tool."""

import pytest

from fixtures.channel import write_channel
from fixtures.cli import lint, run
from fixtures.feedstock import variant
from fixtures.packages import CondaPackage, write

NAME = "package:\n  name: demo\n"
CROSS = "build_platform: {linux_aarch64: linux_64, osx_arm64: osx_64}\n"


def version_of(recipe, **options):
    return lint(recipe, **options).report["packages"][0]["version"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("meta.yaml", "  version: 1\n  version: 2  # [build_platform != target_platform]\n"),
        ("recipe.yaml", "  version: ${{ '2' if build_platform != target_platform else '1' }}\n"),
    ],
)
def test_conda_forge_yml_says_what_is_cross_built(tmp_path, file, text):
    write(tmp_path / "recipe" / file, NAME + text)
    write(tmp_path / ".ci_support/linux_aarch64.yaml", variant(target_platform="linux-aarch64"))
    write(tmp_path / "conda-forge.yml", "provider: {linux_aarch64: default}\n")
    assert version_of(tmp_path) == "1"
    write(tmp_path / "conda-forge.yml", CROSS)
    assert version_of(tmp_path) == "2"


@pytest.mark.usefixtures("no_user_settings")
def test_solving_takes_the_variants_channels_and_the_build_platform(tmp_path):
    channel = write_channel(tmp_path / "channel", [CondaPackage(tmp_path / "tool", "tool")])
    write(channel / "linux-aarch64/repodata.json", "{}")
    root, settings = tmp_path / "feedstock", {"channel_sources": channel.as_uri()}
    write(root / "recipe/meta.yaml", f"{NAME}  version: 1\nrequirements:\n  build:\n    - tool\n")
    write(root / ".ci_support/linux_a.yaml", variant(target_platform="linux-aarch64", **settings))
    assert lint(root, "--solve").errors == ["dependencies-unsolvable"]
    write(root / "conda-forge.yml", CROSS)
    lint(root, "--solve").assert_clean("dependencies-unsolvable")
    other = write_channel(tmp_path / "other", [CondaPackage(tmp_path / "else", "else")])
    assert lint(root, "--solve", "-c", other).errors == ["dependencies-unsolvable"]


@pytest.mark.parametrize(
    ("selector", "version"),
    [
        ("# only there [win]", "1"),
        ("[win]", "1"),
        ("[linux]", "2"),
        ("# see [this](link)", "2"),
        ("\n  # version: {{ nothing }}", "2"),
        ("# [level == 12]", "2"),
        ("# [level > 12]", "1"),
        ("# [level == '12']", "1"),
    ],
)
def test_selectors(tmp_path, selector, version):
    write(tmp_path / "conda_build_config.yaml", "level:\n  - 12\n")
    recipe = write(tmp_path / "meta.yaml", f"{NAME}  version: 1\n  version: 2  {selector}\n")
    assert version_of(recipe) == version


def test_a_one_line_list_in_meta_yaml_is_named(tmp_path):
    text = f"{NAME}  version: 1\nrequirements:\n  run: [numpy]\n"
    finding = lint(write(tmp_path / "a/meta.yaml", text)).finding("recipe-mismatch")
    assert (finding["severity"], finding["line"]) == ("warning", 5)
    assert lint(write(tmp_path / "b/recipe.yaml", text)).findings == []


@pytest.mark.parametrize(
    "value",
    [
        "${{ '2' if linux else '1' }}",
        "${{ env.get('FLAVOUR', default='2') }}",
        "{if: \"match('3.12', '>=3.10')\", then: 2, else: 1}",
    ],
)
def test_templates_in_variants_yaml(tmp_path, value):
    write(tmp_path / "variants.yaml", f"flavour:\n  - {value}\n")
    recipe = write(tmp_path / "recipe.yaml", NAME + "  version: ${{ flavour }}\n")
    assert version_of(recipe, env={"FLAVOUR": "3"}) == "2"


def test_git_names_and_imported_templates(tmp_path):
    text = "{% import 'shared.j2' as shared %}\n" + NAME + "  version: {{ shared.version }}\n"
    recipe = write(tmp_path / "meta.yaml", text + "build:\n  number: {{ GIT_DESCRIBE_NUMBER }}\n")
    assert "there is no shared.j2 beside the recipe" in run(recipe).err
    write(tmp_path / "shared.j2", "{% set version = 2 %}\n{% set version = 1 %}  # [win]\n")
    assert version_of(recipe) == "2"


def test_a_template_imports_nothing_from_outside(tmp_path):
    write(tmp_path / "secret", "9.9")
    text = NAME + "  version: {% include '../secret' %}\n"
    result = run(write(tmp_path / "recipe/meta.yaml", text))
    assert result.code == 2 and "9.9" not in result.out + result.err


@pytest.mark.parametrize("broken", ["cudnn: [", "cuda_compiler_version: ['12.9']".encode("utf-16")])
def test_one_broken_variant_hides_no_other(either, broken):
    write(either.drop("libcufft-dev").root / ".ci_support/linux_64_broken.yaml", broken)
    found = lint(either.root)
    assert (found.code, found.errors) == (2, ["cuda-library-missing"] * 2)
    assert "linux_64_broken.yaml:" in found.err
    assert ("save it as UTF-8" in found.err) == isinstance(broken, bytes)


def test_a_variant_that_the_template_cannot_take_hides_no_other(feedstock):
    feedstock.edit("build:\n  number", "x: {{ nothing }}  # [py == 312]\nbuild:\n  number")
    found = lint(feedstock.root)
    assert found.code == 2 and "linux_64_py3.12" in found.err
    assert [each["variant"] for each in found.reports[:2]] == ["linux_64_cpu", "linux_64_py3.11"]


def test_a_file_that_the_recipe_never_names_does_not_matter(feedstock):
    for name in ("installer.sh", "conda-lock.yaml"):
        write(feedstock.root / "recipe" / name, bytes(3 << 20))
    assert lint(feedstock.root).code == 0
    feedstock.edit("set -ex", "bash $RECIPE_DIR/installer.sh", "recipe/build.sh")
    assert "installer.sh is larger than the limit" in run(feedstock.root).err


def test_a_system_that_refuses_the_memory_limit_still_renders(tmp_path):
    """A stand-in for macOS."""
    refusal = """import resource
def setrlimit(which, values):
    if which == resource.RLIMIT_DATA:
        raise ValueError
resource.setrlimit = setrlimit
"""
    variables = {"PYTHONPATH": write(tmp_path / "mac/sitecustomize.py", refusal).parent}
    assert version_of(write(tmp_path / "meta.yaml", f"{NAME}  version: 1\n"), env=variables) == "1"


def test_the_folder_of_a_failed_test_is_no_package(jaxlib, tmp_path):
    output = tmp_path / "output"
    archive = jaxlib.conda(output / "linux-64")
    jaxlib.conda(output / "test/test_jaxlibAbC123/test")
    write(output / "test/test_jaxlibAbC123/test_run_env/conda-meta/history")
    assert lint(output).report["target"] == str(archive)


def test_rattler_build_runs_build_sh_unasked_only_for_a_single_output(tmp_path):
    write(tmp_path / "build.sh", "exit 1\n")
    single = "package: {name: demo, version: '1'}\n"
    assert lint(write(tmp_path / "recipe.yaml", single)).errors == ["build-script-fails"]
    assert lint(write(tmp_path / "recipe.yaml", f"outputs:\n  - {single}")).errors == []
