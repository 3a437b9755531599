"""Images of Debian with the real JAX. The oracle is that JAX, run in the unpacked root."""

import shutil
import subprocess
import zipfile

import pytest

from fixtures import debian_jax, published
from fixtures.cli import lint
from fixtures.debian_jax import CUDA, VENV
from fixtures.documented import ROOT
from fixtures.images import Image, whiteout
from fixtures.packages import SITE, link, write
from fixtures.programs import need

pytestmark = [pytest.mark.real, pytest.mark.extended]
WORKS = (ROOT / "benchmarks/oracle.py").read_text()
DRIVER = (
    "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0), open('/proc/self/maps').read())"
)


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("layers")
    folders = debian_jax.folders(scratch)
    yield {name: (folder, debian_jax.tar_file(folder)) for name, folder in folders.items()}
    shutil.rmtree(scratch)


class Both:
    """An image, and the root that it unpacks to."""

    def __init__(self, layers, scratch):
        self.layers, self.scratch, self.root, self.variables = layers, scratch, scratch / "root", {}
        self.root.mkdir()
        subprocess.run(
            ["tar", "-xf", debian_jax.debian(), "--exclude=./dev/*", "-C", self.root], check=True
        )
        self.image = Image().run("mmdebstrap", debian_jax.debian())
        self.install("jax")

    def install(self, name, folder=None):
        folder, layer = (folder, {".": folder}) if folder else self.layers[name]
        subprocess.run(["cp", "-alf", f"{folder}/.", self.root], check=True)
        self.image.run(f"install {name}", layer)
        return self

    def remove(self, path):
        shutil.rmtree(self.root / path)
        self.image.run(f"rm -r {path}", whiteout(path))

    def search(self, folder):
        self.variables["LD_LIBRARY_PATH"] = folder
        self.image.env("LD_LIBRARY_PATH", folder)

    def python(self, code):
        enter = (
            'mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"'
        )
        command = [
            need("unshare"),
            "-rmn",
            "sh",
            "-c",
            enter,
            self.root,
            f"/{VENV}/bin/python",
            "-B",
        ]
        variables = {"PATH": "/usr/sbin:/usr/bin:/bin", "JAX_PLATFORMS": "cpu", **self.variables}
        return subprocess.run([*command, "-c", code], env=variables, capture_output=True, text=True)

    def lint(self):
        shutil.rmtree(self.scratch / "layout", ignore_errors=True)
        return lint(self.image.layout(self.scratch / "layout", ""))


@pytest.fixture
def both(layers, tmp_path):
    yield Both(layers, tmp_path)
    shutil.rmtree(tmp_path)


def evidence(result, rule):
    return "\n".join(line for x in result.findings if x["rule"] == rule for line in x["evidence"])


def test_with_the_wheels_and_then_without_cufft(both):
    assert (run := both.install("wheels").python(WORKS)).returncode == 0, run.stderr
    for result in (both.lint(), lint(both.root)):
        assert result.code == 0 and set(result.warnings) <= {"known-bad-version"}, result
    both.remove(f"{VENV}/{SITE}/nvidia/cufft")
    assert "cuFFT" in both.python(WORKS).stderr
    result = both.lint()
    assert result.errors == ["cuda-library-missing"]
    assert "layer 4 (RUN rm -r" in evidence(result, "cuda-library-missing")


def test_with_the_images_toolkit_as_base_devel_and_runtime(both):
    both.search(f"/{CUDA}/lib64")
    assert both.python(WORKS).returncode
    assert set(both.lint().errors) == {"cuda-library-missing", "cuda-tool-missing"}
    assert (run := both.install("toolkit").python(WORKS)).returncode == 0, run.stderr
    result = both.lint()
    assert result.code == 0 and set(result.warnings) <= {"known-bad-version"}, result
    both.remove(f"{CUDA}/bin"), both.remove(f"{CUDA}/nvvm")
    assert "libdevice" in both.python(WORKS).stderr
    assert set(both.lint().errors) == {"cuda-tool-missing"}


def test_nvidias_stub_and_driver_ahead_of_the_machines(both, tmp_path):
    stub = next(published.environment("driver-stub").rglob("stubs/libcuda.so"))
    write(tmp_path / f"stub/{CUDA}/lib64/stubs/libcuda.so", stub.read_bytes())
    link(tmp_path / f"stub/{CUDA}/lib64/stubs/libcuda.so.1", "libcuda.so")
    both.install("wheels").install("the stub", tmp_path / "stub").search(f"/{CUDA}/lib64/stubs")
    assert both.python(DRIVER).stdout.startswith("34 ")
    assert "layer 4 (RUN install the stub)" in evidence(both.lint(), "driver-stub")

    prefix = published.cached(
        "cuda-compat", lambda x: published.install_conda(x, ["cuda-compat 12.*"])
    )
    write(
        tmp_path / "baked/opt/driver/libcuda.so.1", next(prefix.rglob("libcuda.so.1")).read_bytes()
    )
    both.install("a driver", tmp_path / "baked").search("/opt/driver")
    assert "/opt/driver/libcuda.so.1" in both.python(DRIVER).stdout
    result = both.lint()
    assert result.errors == ["driver-pinned"] and "layer 5" in evidence(result, "driver-pinned")


def test_a_toolkit_that_shadows_the_wheels(both, tmp_path):
    with zipfile.ZipFile(published.wheel("nvidia-nvjitlink-cu12==12.1.105")) as wheel:
        old = wheel.read("nvidia/nvjitlink/lib/libnvJitLink.so.12")
    write(tmp_path / f"old/{CUDA}/lib64/libnvJitLink.so.12", old)
    both.install("wheels").install("CUDA 12.1", tmp_path / "old").search(f"/{CUDA}/lib64")
    assert both.python(WORKS).returncode
    result = both.lint()
    assert result.errors == ["library-shadowed"], result
    assert "layer 4 (RUN install CUDA 12.1)" in evidence(result, "library-shadowed")
