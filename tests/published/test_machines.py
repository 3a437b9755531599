"""The published JAX against described machines."""

import pytest

from fixtures import published
from fixtures.cli import lint

pytestmark = pytest.mark.real


@pytest.mark.parametrize("name", ["pip-cuda12", "conda-0.9.2", "archive"])
def test_a_cluster_and_two_older_ones(name):
    target = (
        published.archive(published.BENCHMARK) if name == "archive" else published.environment(name)
    )
    result = lint(target, "--gpu-arch", "A100,L4", "--driver", "535", "--glibc", "2.28")
    assert (result.code, result.warnings) == (0, []), result
    result = lint(target, "--gpu-arch", "A100,L4", "--driver", "470", "--glibc", "2.17")
    driver, glibc = (x["message"] for x in result.findings if x["rule"] == "machine-too-old")
    assert driver.startswith("jax") and "needs driver 525 or later" in driver
    assert glibc.startswith("jax") and "glibc 2.2" in glibc
