"""Each fix is carried out as it is worded, and its finding then goes."""

import re
import shlex
import subprocess
import sys

import pytest

from fixtures.channel import write_channel
from fixtures.cli import lint, run
from fixtures.compiler import extension, library
from fixtures.feedstock import Feedstock
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, write

ANY_PYTHON = "py3-none-any"


def words(pattern, finding):
    match = re.search(pattern, finding["fix"])
    assert match, finding["fix"]
    return match[1]


def type_command(finding, venv, wheels):
    """The real pip, with these wheels as its index."""
    program, *arguments = shlex.split(words("`(.*?)`", finding))
    assert program == "pip"
    for wheel in wheels:
        wheel.pack(venv.parent / "index")
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", venv / "bin/python"]
    index = ["--no-index", "--find-links", venv.parent / "index"]
    subprocess.run([*pip, *arguments, *index], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("rule", "lost"),
    [
        ("cuda-library-missing", ["libcusolver-dev"]),
        ("cuda-library-missing", ["libcufft", "libcufft-dev"]),
        ("cuda-tool-missing", ["cuda-nvcc-tools"]),
    ],
)
def test_a_packager_adds_a_run_dependency(jaxlib, rule, lost):
    finding = lint(jaxlib.drop(*lost).conda()).finding(rule)
    jaxlib.add(words(r"add (\S+) to requirements\.run", finding))
    assert lint(jaxlib.conda()).errors == []


@pytest.mark.parametrize(
    ("rule", "lost"), [("cuda-tool-missing", "cuda-nvcc-tools"), ("cuda-marker-missing", "__cuda")]
)
def test_a_packager_adds_it_at_the_line_that_is_named(tmp_path, rule, lost):
    feedstock = Feedstock(tmp_path / "feedstock").drop(lost)
    finding = next(each for each in lint(feedstock.root).findings if each["rule"] == rule)
    recipe = feedstock.root / "recipe" / finding["recipe"]["file"]
    lines = recipe.read_text().splitlines()
    name = words(r"add (\S+) to requirements\.run", finding)
    lines.insert(finding["line"], f'    - if: cuda_compiler_version != "None"\n      then: {name}')
    write(recipe, "\n".join(lines))
    assert lint(feedstock.root).findings == []


def test_a_packager_gives_a_binary_its_run_path(package):
    helper = library(package / "lib/demo/libhelper.so.1")
    library(package / "lib/libdemo.so", links=[helper])
    finding = lint(package.conda()).finding("library-missing")
    binary = words(r"give (\S+) a run path to the folder of libhelper.so.1, relative to", finding)
    library(package / f"lib/{binary}", links=[helper], runpath="$ORIGIN/demo")
    lint(package.conda()).assert_clean("library-missing")


def test_a_packager_links_with_the_flag_that_is_named(package):
    flags = ["-Wl,-z,execstack"]
    library(package / "lib/libdemo.so", flags=flags)
    flag = words(r"(-Wl,\S*stack)", lint(package.conda()).finding("executable-stack"))
    library(package / "lib/libdemo.so", flags=[*flags, flag])
    lint(package.conda()).assert_clean("executable-stack")


def test_a_packager_builds_for_the_gpu_that_is_named(package):
    library(package / "lib/libdemo.so", gpu=["sm_80"])
    finding = lint(package.conda(), "--gpu-arch", "H100").finding("gpu-arch-missing")
    library(package / "lib/libdemo.so", gpu=["sm_80", words(r"add (sm_\d+)", finding)])
    assert lint(package.conda(), "--gpu-arch", "H100").errors == []


def cufft(folder, version, soname="libcufft.so.11", source="int plan(void) { return 0; }"):
    wheel = Wheel(folder / f"cufft-{version}", "nvidia-cufft-cu12", version, tag=ANY_PYTHON)
    library(wheel / f"nvidia/cufft/lib/{soname}", source)
    return wheel


@pytest.fixture
def user_of_cufft(tmp_path):
    venv = empty_venv(tmp_path / "venv")
    blas = Wheel(tmp_path / "blas", "nvidia-cublas-cu12")
    library(blas / "nvidia/cublas/lib/libcublas.so.12")
    blas.install(venv)
    demo = Wheel(tmp_path / "demo", "demo", requires=["nvidia-cufft-cu12>=11", blas.name])
    write(demo / "demo/__init__.py", "from . import _core")
    source, run_path = "int plan(); int use() { return plan(); }", "$ORIGIN/../nvidia/cufft/lib"
    extension(demo / "demo/_core.so", source, links=["libcufft.so.11"], runpath=run_path)
    return demo.install(venv)


@pytest.mark.parametrize("fault", ["deleted", "damaged", "lacks it", "symbol", "old", "absent"])
def test_a_user_types_the_command(user_of_cufft, tmp_path, fault):
    venv, file = user_of_cufft, user_of_cufft / SITE / "nvidia/cufft/lib/libcufft.so.11"
    installed = {
        "lacks it": {"version": "11.0", "soname": "libcufftw.so.11"},
        "symbol": {"version": "11.0", "source": ""},
        "old": {"version": "10.9"},
    }
    if fault != "absent":
        cufft(tmp_path, **installed.get(fault, {"version": "11.3"})).install(venv)
    if fault == "deleted":
        file.unlink()
    elif fault == "damaged":
        write(file, file.read_bytes()[:200])
    type_command(lint(venv).findings[0], venv, [cufft(tmp_path / "new", "11.3")])
    assert lint(venv).findings == []


def test_a_user_is_not_told_to_edit_a_recipe(package, tmp_path):
    library(package / "lib/libdemo.so", gpu=["sm_80"], runpath="/home/builder/work")
    found = lint(package.install(tmp_path / "prefix"), "--gpu-arch", "H100")
    assert len(found.findings) == 2
    assert all(each["fix"].startswith("install another build of demo") for each in found.findings)


def test_the_waiver_that_explain_shows_can_be_pasted(package, tmp_path):
    library(package / "lib/libdemo.so", flags=["-Wl,-z,execstack"])
    text = run("explain", "executable-stack").out
    write(tmp_path / "recipe-lint.yaml", text[text.index("format: 1") :].replace("NAME", "demo"))
    found = lint(package.conda(), cwd=tmp_path)
    assert (found.code, len(found.report["waived"])) == (0, 1)
    assert "waivers:" not in run("explain", "waiver-stale").out


RECIPE = """package: {name: demo, version: '1.0'}
source:
  - url: https://example.org/glue.tar.gz
    folder: glue
requirements:
  build:
    - make  # not glue
  host:
    - python 3.13.*
    - glue
  run:
    - pytorch * cuda*
"""


@pytest.mark.parametrize(
    ("present", "environment", "blocker", "line"),
    [
        (["python"], "build", "make", 7),
        (["make", "python"], "host", "glue", 10),
        (["make", "python", "glue"], "host", "python <3.12 for glue", 10),
    ],
)
def test_a_failed_solve_names_its_environment_and_line(
    tmp_path, present, environment, blocker, line
):
    needs = {"glue": ["python <3.12"]}
    offered = [CondaPackage(tmp_path / n, n, "3.13.0", depends=needs.get(n, [])) for n in present]
    channel = write_channel(tmp_path / "channel", offered)
    found = lint(write(tmp_path / "recipe/meta.yaml", RECIPE), "--solve", "-c", channel)
    finding = found.finding("dependencies-unsolvable")
    assert finding["message"].startswith(f"the {environment} environment of demo 1.0")
    assert (finding["message"].rpartition("satisfy ")[2], finding["line"]) == (blocker, line)


def test_a_failed_solve_does_not_advise_solving(jaxlib, tmp_path):
    arguments = jaxlib.conda(), "--deep", "-c", write_channel(tmp_path / "channel", [])
    found = lint(*arguments)
    assert "no solution" in found.unchecked("symbol-missing")
    assert not re.search("--solve|--deep", found.out + run(*arguments).out)
