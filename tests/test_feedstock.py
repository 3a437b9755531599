"""The documented ways into a feedstock, with the real build tools."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

import recipe_lint
from fixtures import small_jax
from fixtures.channel import write_channel
from fixtures.cli import lint
from fixtures.documented import ROOT, example
from fixtures.packages import SITE, CondaPackage, write
from fixtures.programs import need
from fixtures.published import cached, install_conda

real = pytest.mark.real
FINDING = "error[pjrt-plugin-missing]"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
RECIPE = """\
package:
  name: jaxlib
  version: 0.9.2
source:
  path: {payload}
build:
  string: cuda129_200
  script: cp -a lib "$PREFIX"  # stands for pip install
requirements:
  run:
    - __glibc >=2.34
    - small-cuda
"""


def program(name, *companions):
    prefix = cached(name, lambda prefix: install_conda(prefix, [name, *companions]))
    return prefix / "bin" / name


def shell(command, folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command],
        cwd=folder,
        env=inherited | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.fixture(scope="module")
def checker_channel(tmp_path_factory):
    """The checker's own recipe, built and tested by the documented command."""
    folder = tmp_path_factory.mktemp("checker")
    command = example("ci", "--recipe conda-recipe").replace("conda-recipe", '"$RECIPE"')
    path = f"{program('rattler-build').parent}:{os.environ['PATH']}"
    result = shell(command, folder, PATH=path, RECIPE=ROOT / "conda-recipe")
    assert result.returncode == 0, result.stdout
    return folder / "output"


@pytest.fixture(scope="module")
def cuda_channel(tmp_path_factory):
    """One small package with the CUDA libraries and tools, instead of 2 GB of real ones."""
    folder = tmp_path_factory.mktemp("cuda")
    # The version is taken for that of its cuDNN.
    package = CondaPackage(folder / "small-cuda", "small-cuda", "9.10.2")
    for part in small_jax.conda_dependencies(folder / "parts"):
        shutil.copytree(part.root, package.root, symlinks=True, dirs_exist_ok=True)
    return write_channel(folder / "channel", [package])


def without_plugin(jaxlib):
    (jaxlib / f"{SITE}/{small_jax.PLUGIN}").unlink()
    return jaxlib


@real
@pytest.mark.extended
def test_the_checkers_own_recipe_builds(checker_channel):
    (package,) = checker_channel.glob("noarch/*.conda")
    assert package.name.startswith(f"recipe-lint-{recipe_lint.__version__}-")
    assert lint(package).errors == []


def test_the_checkers_own_recipe_agrees_with_pyproject():
    recipe = yaml.safe_load((ROOT / "conda-recipe/recipe.yaml").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = map(Requirement, project["dependencies"])
    assert recipe["requirements"]["run"][1:] == [f"{n.name.lower()} {n.specifier}" for n in needs]
    assert recipe["package"]["version"] == recipe_lint.__version__


@real
@pytest.mark.parametrize("variant", ["healthy", "no-plugin"])
@pytest.mark.parametrize("tool", ["rattler-build", "conda-build"])
@pytest.mark.extended
def test_the_test_in_a_recipe(tool, variant, jaxlib, checker_channel, cuda_channel, tmp_path):
    if variant == "no-plugin":
        without_plugin(jaxlib)
    shutil.rmtree(jaxlib / "info")
    recipe = RECIPE.format(payload=jaxlib.root)
    # A waiver that matches nothing shows whether the test was given the configuration.
    write(tmp_path / "recipe/recipe-lint.yaml", "format: 1\nwaivers: {rule: rpath-leak, reason: x}")
    if tool == "rattler-build":
        test = example("ci", "tests:") + example("ci", "cp recipe-lint.yaml")
        write(tmp_path / "recipe/recipe.yaml", recipe + test)
        command = '"$TOOL" build --recipe recipe --output-dir build_artifacts'
    else:
        test = example("ci", "commands:") + "  files:\n    - recipe-lint.yaml\n"
        write(tmp_path / "recipe/meta.yaml", recipe + test)
        command = '"$TOOL" recipe --croot build_artifacts --override-channels --no-anaconda-upload'
    channels = f"-c {checker_channel.as_uri()} -c {cuda_channel.as_uri()} -c conda-forge"
    built = shell(f"{command} {channels}", tmp_path, TOOL=program(tool))
    if variant == "healthy":
        assert built.returncode == 0, built.stdout
        assert "a CUDA 12.9 build" in built.stdout and "0 errors" in built.stdout
        assert "warning[waiver-stale]" in built.stdout, built.stdout
        # The tool's own output folder, with whatever else it keeps there.
        assert lint(tmp_path / "build_artifacts").report["packages"][0]["name"] == "jaxlib"
    else:
        assert built.returncode != 0 and FINDING in built.stdout, built.stdout
        package = next(tmp_path.glob("build_artifacts/**/jaxlib-0.9.2-cuda129_200.conda"))
        assert lint(package).finding("pjrt-plugin-missing")["recipe"]["line"] == 8


@pytest.fixture
def repository(tmp_path):
    """The working tree as a git repository, so that uncommitted changes are tested too."""
    need("git")
    folder = tmp_path / "repository"
    for name in ("checker", "rules"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml"):
        shutil.copy(ROOT / name, folder)
    commit = "git init -q && git add . && git -c user.name=t -c user.email=t@t.invalid commit -qm t"
    assert shell(commit, folder).returncode == 0
    return folder


@real
def test_the_step_after_the_build(repository, jaxlib, tmp_path):
    step = example("ci", "git+")
    feedstock = tmp_path / "feedstock"
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    jaxlib.conda(feedstock / "build_artifacts/linux-64")
    healthy = shell(step, feedstock, RECIPE_LINT_GIT=repository.as_uri(), PATH=path)
    assert healthy.returncode == 0 and "0 errors" in healthy.stdout, healthy.stdout
    without_plugin(jaxlib).conda(feedstock / "build_artifacts/linux-64")
    broken = shell(step.splitlines()[-1], feedstock)
    assert broken.returncode == 1 and FINDING in broken.stdout, broken.stdout


@real
@pytest.mark.extended
def test_the_action_passes_actionlint(repository):
    """actionlint reads workflows only, so the action's steps are also given to it as one."""
    (step,) = yaml.safe_load(example("ci", "uses:"))
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest"}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    jobs = {
        "documented": job | {"steps": [step | {"uses": "./"}]},
        "inlined": job | {"steps": ACTION["runs"]["steps"], "outputs": outputs},
    }
    workflow = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs})
    file = write(repository / ".github/workflows/check.yml", workflow)
    path = f"{program('actionlint', 'shellcheck').parent}:{os.environ['PATH']}"
    result = shell("actionlint", repository, PATH=path)
    assert (result.returncode, result.stdout) == (0, "")
    write(file, workflow.replace("targets: build_artifacts", "target: build_artifacts"))
    assert 'input "target" is not defined' in shell("actionlint", repository, PATH=path).stdout


@real
def test_the_actions_scripts(repository, jaxlib, tmp_path):
    look, download, install, check = ACTION["runs"]["steps"]
    runner = {
        "RUNNER_TEMP": tmp_path,
        "GITHUB_ACTION_PATH": repository,
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        "GITHUB_OUTPUT": tmp_path / "outputs",
    }
    # A container or a self-hosted runner has its own Python, and needs no download.
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    assert shell(look["run"], tmp_path, PATH=path, **runner).returncode == 0
    name, _, python = (tmp_path / "outputs").read_text().strip().partition("=")
    assert download["if"] == f"steps.{look['id']}.outputs.{name} == ''"
    (tmp_path / "outputs").unlink()
    installed = shell(install["run"], tmp_path, PYTHON=python, DOWNLOADED="", **runner)
    assert installed.returncode == 0, installed.stdout
    write(jaxlib / "info/recipe/build.sh", "set -e\npip install dist/*.whl\n")
    without_plugin(jaxlib).conda(tmp_path / "my $(outputs)")
    inputs = {name: each["default"] for name, each in ACTION["inputs"].items()}
    inputs |= {"targets": "my $(outputs)\n", "arguments": "--fail-on warning\n", "sarif": "a.sarif"}
    variables = {
        name: inputs[match[1]] if (match := re.search(r"inputs\.(\S+)", value)) else ""
        for name, value in check["env"].items()
    }
    result = shell(check["run"], tmp_path, **variables, **runner)
    assert result.returncode == 1, result.stdout
    assert "::error title=pjrt-plugin-missing,file=recipe/build.sh,line=2::" in result.stdout
    assert (tmp_path / "outputs").read_text() == "exit-code=1\n"
    assert "`pjrt-plugin-missing`" in (tmp_path / "summary").read_text()
    assert len(json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"]) == 1
