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
from fixtures.feedstock import Feedstock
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
    listed = recipe["requirements"]["run"][1:] + recipe["requirements"]["run_constraints"]
    name, version = recipe["build"]["script"][-1].split()[-1].split("==")
    others = (need for need in needs if need.name != name or version not in need.specifier)
    assert set(listed) == {f"{need.name.lower()} {need.specifier}" for need in others}
    assert recipe["package"]["version"] == recipe_lint.__version__


def rerendered(folder, tool):
    """By the real conda-smithy, with a pinning file that sets nothing that this recipe uses."""
    write(folder / "conda-forge.yml", f"conda_build_tool: {tool}\n")
    pins = {
        "docker_image": ["image"],
        "channel_sources": ["conda-forge"],
        "channel_targets": ["a b"],
    }
    pins = write(folder.parent / "pins.yaml", yaml.safe_dump(pins))
    smithy = program("conda-smithy")
    command = 'git init -q && git add . && conda-smithy rerender --no-check-uptodate -e "$PINS"'
    result = shell(command, folder, PATH=f"{smithy.parent}:{os.environ['PATH']}", PINS=pins)
    assert result.returncode == 0, result.stdout
    return shell("git add . && git ls-files", folder).stdout.split()


@real
@pytest.mark.parametrize("variant", ["healthy", "no-plugin"])
@pytest.mark.parametrize("tool", ["rattler-build", "conda-build"])
@pytest.mark.extended
def test_the_test_in_a_recipe_after_a_rerender(
    tool, variant, jaxlib, repository, cuda_channel, tmp_path
):
    if variant == "no-plugin":
        without_plugin(jaxlib)
    shutil.rmtree(jaxlib / "info")
    feedstock = tmp_path / "feedstock"
    # A waiver that matches nothing shows whether the test was given the configuration.
    write(
        feedstock / "recipe/recipe-lint.yaml", "format: 1\nwaivers: {rule: rpath-leak, reason: x}"
    )
    variants = "-m .ci_support/linux_64_.yaml"
    if tool == "rattler-build":
        file, test = (
            "recipe.yaml",
            example("guides/feedstock", "tests:")
            + example("guides/feedstock", "cp recipe-lint.yaml"),
        )
        command = f'"$TOOL" build --recipe recipe {variants} --output-dir build_artifacts'
        # This machine's certificates and proxies are in its variables.
        command += " --env-isolation none"
    else:
        file, test = (
            "meta.yaml",
            example("guides/feedstock", "commands:") + "  files:\n    - recipe-lint.yaml\n",
        )
        command = f'"$TOOL" recipe {variants} --croot build_artifacts --no-anaconda-upload'
        command += " --override-channels"
    test = test.replace("$RECIPE_LINT_GIT", repository.as_uri())
    write(feedstock / "recipe" / file, RECIPE.format(payload=jaxlib.root) + test)
    assert "recipe/recipe-lint.yaml" in rerendered(feedstock, tool)
    # The rerendered variant names conda-forge alone.
    pinned = feedstock / ".ci_support/linux_64_.yaml"
    write(pinned, pinned.read_text().replace("channel_sources", "unused"))
    channels = f"-c {cuda_channel.as_uri()} -c conda-forge"
    built = shell(f"{command} {channels}", feedstock, TOOL=program(tool))
    if variant == "healthy":
        assert built.returncode == 0, built.stdout
        assert "a CUDA 12.9 build" in built.stdout and "0 errors" in built.stdout
        assert "warning[waiver-stale]" in built.stdout, built.stdout
        # The tool's own output folder, with whatever else it keeps there.
        assert lint(feedstock / "build_artifacts").report["packages"][0]["name"] == "jaxlib"
    else:
        assert built.returncode != 0 and FINDING in built.stdout, built.stdout
        package = next(feedstock.glob("build_artifacts/**/jaxlib-0.9.2-cuda129_200.conda"))
        assert lint(package).finding("pjrt-plugin-missing")["recipe"]["line"] == 8


@real
@pytest.mark.extended
def test_the_pre_commit_hook(repository, tmp_path):
    feedstock = Feedstock(tmp_path / "feedstock")
    commit = shell("git rev-parse HEAD", repository).stdout.strip()
    hooks = example("guides/feedstock", "repos:").replace("$RECIPE_LINT_GIT", str(repository))
    write(feedstock.root / ".pre-commit-config.yaml", hooks.replace("COMMIT", commit))
    command = 'git init -q && git add . && "$PYTHON" -m uv tool run pre-commit run'
    variables = {"PYTHON": sys.executable, "PRE_COMMIT_HOME": tmp_path / "hooks"}
    healthy = shell(command, feedstock.root, **variables)
    assert healthy.returncode == 0 and "Passed" in healthy.stdout, healthy.stdout
    broken = shell(command, feedstock.drop("cuda-nvcc-tools").root, **variables)
    assert broken.returncode == 1 and "error[cuda-tool-missing]" in broken.stdout, broken.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree as a git repository, so that uncommitted changes are tested too."""
    need("git")
    folder = tmp_path / "repository"
    for name in ("checker", "rules"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    commit = "git init -q && git add . && git -c user.name=t -c user.email=t@t.invalid commit -qm t"
    assert shell(commit, folder).returncode == 0
    return folder


@real
@pytest.mark.extended
def test_the_step_after_the_build(repository, jaxlib, tmp_path):
    step = example("ci", "-m venv")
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


def test_the_action_uses_no_setup_python_that_runs_on_node_20():
    used = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]
    (version,) = (each.partition("@v")[2] for each in used if "setup-python" in each)
    assert int(version) >= 6
