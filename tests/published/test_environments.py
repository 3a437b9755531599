"""Real environments as they are installed, and copies of them broken in one way."""

import shutil
import subprocess
import zipfile

import pytest

from fixtures import published
from fixtures.cli import lint
from fixtures.marks import extended
from fixtures.packages import write

pytestmark = pytest.mark.real
NOT_IN_CI = ("conda-0.10.2", "conda-0.5.0", "pip-cuda13", "pip-cpu-frameworks")
ENVIRONMENTS = [
    extended(name) if name in NOT_IN_CI else name
    for name in (*published.CONDA_ENVIRONMENTS, *published.PIP_ENVIRONMENTS)
]


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_fresh_environment_has_no_error_wherever_it_is(name, tmp_path):
    original = lint(published.environment(name))
    assert (original.code, original.errors) == (0, [])
    for rule in ("library-missing", "symbol-missing", "dependency-undeclared"):
        assert original.reports[0]["outcomes"][rule] == "passed"
    other = published.environment("conda-cpu" if name == "conda-0.9.2" else "conda-0.9.2")
    variables = {"LD_LIBRARY_PATH": other / "lib", "CUDA_ROOT": other, "PATH": other / "bin"}
    moved = lint(
        published.linked_copy(published.environment(name), tmp_path / "moved"), env=variables
    )
    for before, after in zip(original.reports, moved.reports, strict=True):
        assert after | {"target": ""} == before | {"target": ""}


@pytest.mark.parametrize(
    ("name", "pattern", "rule", "named"),
    [
        ("conda-0.9.2", "lib/libcufft.so", "cuda-library-missing", "libcufft.so"),
        ("conda-0.9.2", "lib/libcudnn_heuristic.so*", "cuda-library-missing", "libcudnn_heuristic"),
        ("pip-cuda12", "**/libcudnn_ops.so.9", "cuda-library-missing", "libcudnn_ops.so.9"),
        ("conda-0.9.2", "bin/ptxas", "cuda-tool-missing", "ptxas"),
        extended("pip-cuda13", "**/bin/ptxas", "cuda-tool-missing", "ptxas"),
        ("conda-0.9.2", "lib/libre2.so*", "library-missing", "libre2.so.11"),
        ("pip-cuda12", "**/libnvJitLink.so.12", "cuda-library-missing", "libnvJitLink.so.12"),
    ],
)
def test_file_removed(tmp_path, name, pattern, rule, named):
    copy = published.linked_copy(published.environment(name), tmp_path / "copy")
    for path in list(copy.glob(pattern)):
        path.unlink()
    result = lint(copy)
    assert result.errors == [rule]
    assert named in result.finding(rule)["message"]


def test_older_nvjitlink_under_cusparse(tmp_path):
    copy = published.linked_copy(published.environment("pip-cuda12"), tmp_path / "copy")
    member = "nvidia/nvjitlink/lib/libnvJitLink.so.12"
    with zipfile.ZipFile(published.wheel("nvidia-nvjitlink-cu12==12.1.105")) as old:
        write(published.site_of(copy) / member, old.read(member))
    result = lint(copy)
    assert result.errors == ["symbol-missing"]
    assert "libnvJitLink.so.12" in result.finding("symbol-missing")["message"]
    library = published.site_of(copy) / "nvidia/cusparse/lib/libcusparse.so.12"
    opening = [copy / "bin/python", "-c", f"import ctypes; ctypes.CDLL({str(library)!r})"]
    assert b"undefined symbol" in subprocess.run(opening, capture_output=True).stderr


def test_jaxlib_downgraded_under_a_newer_plugin(tmp_path):
    site = published.site_of(
        published.linked_copy(published.environment("pip-cuda12"), tmp_path / "copy")
    )
    for folder in site.glob("jaxlib*"):
        shutil.rmtree(folder)
    with zipfile.ZipFile(published.wheel("jaxlib==0.9.2")) as old:
        old.extractall(site)
    result = lint(tmp_path / "copy")
    assert result.errors == ["jax-version-skew"]
    assert "jaxlib 0.9.2" in result.finding("jax-version-skew")["message"]


@pytest.mark.extended
def test_two_cuda_plugins(tmp_path):
    site = published.site_of(
        published.linked_copy(published.environment("pip-cuda12"), tmp_path / "copy")
    )
    other = published.site_of(published.environment("pip-cuda13"))
    for folder in [*other.glob("jax_cuda13*"), other / "jax_plugins/xla_cuda13"]:
        published.linked_copy(folder, site / folder.relative_to(other))
    result = lint(tmp_path / "copy")
    assert result.errors == ["plugin-conflict"]
    assert "xla_cuda13" in result.finding("plugin-conflict")["message"]
