"""`doctor`: which Python, which copy of each library, and what its reports show."""

import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from fixtures import nix_jax, small_jax
from fixtures.cli import lint
from fixtures.compiler import library
from fixtures.machine import beyond_the_probe, doctor, installed_driver, machine
from fixtures.packages import SITE, Wheel, empty_venv, files_in, write
from fixtures.programs import need
from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.commands.doctor.interpreter import choose_python
from recipe_lint.commands.doctor.render import Anonymiser
from recipe_lint.runtime.loader_cache import read_loader_cache


@pytest.fixture
def examine(venv, tmp_path):
    """On a healthy machine. `ahead` goes on LD_LIBRARY_PATH."""
    beyond_the_probe(venv / SITE)
    driver, root = installed_driver(tmp_path / "driver"), machine(tmp_path / "machine")

    def run(*ahead, python=venv, **options):
        path = ":".join(map(str, [*ahead, driver]))
        return doctor("--python", python, "--machine-root", root, LD_LIBRARY_PATH=path, **options)

    return run


def uninstall(prefix, *patterns):
    for path in [path for pattern in patterns for path in (prefix / SITE).glob(pattern)]:
        shutil.rmtree(path)


def test_active_environment_is_examined_and_named(venv):
    python = doctor(VIRTUAL_ENV=venv).report["host"]["python"]
    assert python["path"] == f"{venv}/bin/python" and "VIRTUAL_ENV" in python["chosen_by"]


def test_path_decides_between_environments(tmp_path, monkeypatch):
    ours, base, inner = (empty_venv(tmp_path / name) for name in ("ours", "base", "inner"))
    monkeypatch.setattr(sys, "prefix", str(ours))
    monkeypatch.setitem(sys.modules, "jaxlib", None)
    variables = {"PATH": f"{ours}/bin:{inner}/bin:{base}/bin", "CONDA_PREFIX": str(base)}
    assert choose_python(None, variables) == (f"{inner}/bin/python", "the first Python on PATH")
    assert choose_python(None, variables | {"VIRTUAL_ENV": str(ours)})[0] == f"{ours}/bin/python"


@pytest.mark.parametrize(
    ("content", "expected"),
    [(None, "neither a program"), ("#!/bin/sh\necho no\n", "does not work"), ("x", "be started")],
)
def test_python_that_is_none(tmp_path, content, expected):
    if content:
        write(tmp_path / "python", content, executable=True)
    result = doctor("--python", tmp_path / "python")
    assert (result.code, result.out) == (2, "") and expected in result.err


def test_no_jax_gets_the_install_line_for_the_driver(examine, tmp_path):
    result = examine(python=empty_venv(tmp_path / "empty"))
    assert result.errors == ["host-jax-without-cuda"]
    assert "cannot import jax and jaxlib" in result.findings[0]["message"]
    assert "jax[cuda13]" in result.findings[0]["fix"]
    assert "/probe" not in result.out


def test_cpu_jax_on_an_old_gpu_gets_cuda_12(venv, tmp_path):
    uninstall(venv, "jax_*")
    driver = installed_driver(tmp_path / "driver", arch=70)
    result = doctor("--python", venv, "--machine-root", machine(tmp_path), LD_LIBRARY_PATH=driver)
    assert result.errors == ["host-jax-without-cuda"]
    assert "jax[cuda12]" in result.findings[0]["fix"]


def test_the_jax_that_would_be_imported_is_judged(examine, tmp_path):
    for version, errors in (("0.9.2", []), ("0.4.20", ["jax-version-skew"])):
        front = Wheel(tmp_path / version, "jax", version, tag="py3-none-any")
        beyond_the_probe(front.root)
        site = front.install(tmp_path / f"extra-{version}") / SITE
        ours = Path(sys.modules["recipe_lint"].__file__).parent.parent
        result = examine(PYTHONPATH=f"{site}:{ours}")
        assert result.errors == errors
        assert {"name": "jax", "version": version} in result.report["packages"]


def test_conda_user_is_told_what_to_install(examine, prefix):
    empty_venv(prefix)
    (prefix / "lib/libcufft.so").unlink()
    next(prefix.glob("conda-meta/libcufft-dev-*")).unlink()
    result = examine(python=prefix)
    assert result.finding("cuda-library-missing")["fix"] == "run `conda install libcufft-dev`"
    assert result.report["verdict"] == "The fault lies in the installed packages."


def test_user_is_not_told_to_rebuild_a_library(examine, venv):
    folder = venv / SITE / "nvidia/cusolver/lib"
    part = library(folder / "parts/libcusolverMg.so.11")
    library(folder / "libcusolver.so.11", links=[part])
    with next((venv / SITE).glob("nvidia_cusolver*/RECORD")).open("a") as record:
        record.write(f"{part.relative_to(venv / SITE)},,\n")
    fix = examine().finding("cuda-library-missing")["fix"]
    assert fix.startswith("add the folder of libcusolverMg.so.11 to LD_LIBRARY_PATH")


def test_one_entry_that_shadows_is_one_finding(examine, venv, tmp_path):
    folder = venv / SITE / "nvidia/cusolver/lib"
    parts = [library(folder / f"lib{name}.so.12") for name in ("nvJitLink", "cusparse")]
    library(folder / "libcusolver.so.11", links=parts, runpath="$ORIGIN")
    record = next((venv / SITE).glob("nvidia_cusolver*/RECORD"))
    lines = (f"{part.relative_to(venv / SITE)},,\n" for part in parts)
    record.write_text(record.read_text() + "".join(lines))
    old = shutil.copytree(folder, tmp_path / "old")
    finding = examine(old).finding("library-shadowed")
    assert finding["severity"] == "warning"
    assert finding["fix"].startswith(f"remove {old} from LD_LIBRARY_PATH")
    winners = [line for line in finding["evidence"] if "wins" in line]
    assert sorted(winners) == [f"{old}/{p.name} wins (LD_LIBRARY_PATH)" for p in parts[::-1]]


def test_copy_that_loses_is_harmless_until_it_is_preloaded(examine, tmp_path):
    copy = small_jax.cuda_library(tmp_path / "old", "cufft")
    assert examine(copy.parent).findings == []
    fix = examine(LD_PRELOAD=copy).finding("library-shadowed")["fix"]
    assert fix.startswith(f"remove {copy} from LD_PRELOAD")


def test_local_cuda_is_judged_with_the_machine(examine, venv, tmp_path):
    uninstall(venv, "nvidia*")
    toolkit = tmp_path / "toolkit"
    small_jax.cuda_tools(toolkit)
    for name in small_jax.LIBRARIES:
        small_jax.cuda_library(toolkit / "lib", name)
    result = examine(toolkit / "lib", CUDA_ROOT=toolkit)
    assert result.findings == [] and result.report["outcomes"]["cuda-library-missing"] == "passed"
    origins = {each["name"]: each["via"] for each in result.report["host"]["libraries"]}
    assert (origins["libcufft.so.11"], origins["ptxas"]) == ("LD_LIBRARY_PATH", "CUDA_ROOT")
    (toolkit / "lib/libcudnn_ops.so.9").unlink()
    (toolkit / "lib/libnccl.so.2").unlink()
    result = examine(toolkit / "lib", CUDA_ROOT=toolkit)
    finding = result.finding("cuda-library-missing")
    assert "cuDNN and NCCL" in finding["message"] and "LD_LIBRARY_PATH" in finding["fix"]
    assert result.report["fault_in"] == ["machine"]


def test_variables_that_name_nothing(examine):
    result = examine(XLA_FLAGS="--xla_gpu_cuda_data_dir=/no/cuda", LD_PRELOAD="/no/lib.so")
    assert (result.errors, result.warnings) == ([], ["host-variable-harmful"] * 2)


def test_probe_gets_the_users_variables_but_not_the_platform(examine, venv, tmp_path):
    log = tmp_path / "seen"
    line = "import os; open(os.environ['SEEN'], 'a').write(os.environ['JAX_PLATFORMS'] + ' ')\n"
    write(venv / SITE / "spy.pth", line)
    before = files_in(venv)
    examine(SEEN=log, JAX_PLATFORMS="")
    assert set(log.read_text().split(" ")[:-1]) == {"cpu", "cuda"}
    assert files_in(venv) == before


def test_probe_has_the_users_path_and_jit_cache_but_preallocates_nothing(examine, venv, tmp_path):
    names = ["PATH", "XLA_PYTHON_CLIENT_PREALLOCATE", "CUDA_CACHE_DISABLE", "CUDA_CACHE_PATH"]
    line = f"import os; print(*map(os.getenv, {names}), file=open(os.environ['SEEN'], 'a'))\n"
    write(venv / SITE / "spy.pth", line)
    examine(SEEN=tmp_path / "seen", PATH="/usr/bin", CUDA_CACHE_PATH="/jit")
    assert set((tmp_path / "seen").read_text().splitlines()) == {"/usr/bin false None /jit"}


def test_text_ends_with_the_verdict_and_shows_no_control_codes(examine):
    result = examine(format="text", JAX_PLATFORMS="cpu\x1b[2J")
    assert result.code == 1 and "\x1b" not in result.out
    assert result.out.splitlines()[-1].startswith("The fault lies in your variables")


def test_markdown_leaves_out_names_and_other_variables(examine, tmp_path):
    result = examine(
        f"/scratch/marguerite_x/{socket.gethostname()}",
        format="markdown",
        HOME=tmp_path,
        USER="marguerite",
        API_TOKEN="hunter2",
        JAX_PLATFORMS="cpu\n```\n# x",
    )
    assert "~/venv/bin/python" in result.out and "/scratch/<user>_x/" in result.out
    for private in (str(tmp_path), "marguerite", "API_TOKEN", "hunter2", "\n# x"):
        assert private not in result.out
    assert result.out.splitlines()[-1].startswith("**The fault lies")


def test_names_go_without_harming_ordinary_words(monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    monkeypatch.setenv("USER", "root")
    monkeypatch.setattr(socket, "gethostname", lambda: "node17.example.org")
    text = "/home/al/x:/home/alba /srv/root/y a CUDA root on Node17, node17.example.org"
    assert Anonymiser()(text) == "~/x:/home/alba /srv/<user>/y a CUDA root on <host>, <host>"


def test_check_never_judges_the_machine(venv):
    outcomes = lint(venv, env={"JAX_PLATFORMS": "cpu"}).report["outcomes"]
    assert {v for rule, v in outcomes.items() if rule.startswith("host-")} == {"not-applicable"}


def test_loader_cache_agrees_with_ldconfig(tmp_path):
    listed = subprocess.run([need("/sbin/ldconfig"), "-p"], capture_output=True, text=True).stdout
    expected = set(re.findall(r"(?m)^\t(\S+) \((?![^)]*hwcap)[^)]*\) => (.+)$", listed))
    cache = read_loader_cache(DiskTree())
    assert expected and {(name, file) for name in cache for file in cache[name]} == expected
    write(tmp_path / "etc/ld.so.cache", Path("/etc/ld.so.cache").read_bytes()[:100])
    assert read_loader_cache(DiskTree(str(tmp_path))) == {}


def test_nix_environment(tmp_path):
    packages = nix_jax.small(tmp_path / "nix")
    python = packages.build("withPackages [ jax ]")
    packages.store.make_removable()
    driver, root = installed_driver(tmp_path / "driver", init=999), machine(tmp_path / "machine")
    options = "--python", python, "--machine-root", root
    old = small_jax.cuda_library(tmp_path / "old", "cufft").parent
    result = doctor(*options, LD_LIBRARY_PATH=f"{old}:{driver}")
    assert (result.errors, result.warnings) == (["host-driver-broken"], ["library-shadowed"])
    assert result.report["outcomes"]["cuda-library-missing"] == "passed"
