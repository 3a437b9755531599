"""The small fixtures are healthy in every form, so each other test breaks one thing."""

from fixtures import small_jax
from fixtures.cli import lint

CUDA_RULES = ("pjrt-plugin-missing", "cuda-library-missing", "cuda-tool-missing")


def test_archive_in_each_format(jaxlib):
    for target in (jaxlib.conda(), jaxlib.tar_bz2(), jaxlib.extracted()):
        lint(target).assert_clean(*CUDA_RULES, "cuda-backend-missing", "metadata-mismatch")


def test_conda_prefix(prefix):
    lint(prefix).assert_clean(*CUDA_RULES, "symbol-missing", "dependency-undeclared")


def test_virtual_environment(venv):
    lint(venv).assert_clean(*CUDA_RULES, "symbol-missing", "jax-version-skew", "library-shadowed")


def test_wheels_given_together(tmp_path):
    wheels = [*small_jax.jax_wheels(tmp_path), *small_jax.nvidia_wheels(tmp_path)]
    result = lint(*(wheel.pack(tmp_path / "dist") for wheel in wheels), "--package", "jaxlib")
    result.assert_clean(*CUDA_RULES)
    assert len(result.report["packages"]) == 3
