"""The published JAX against described machines."""

import re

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
    assert result.code == 0 and set(result.warnings) <= {"known-bad-version"}, result
    old = "--driver", "470", "--glibc", "2.17", *["--solve"] * (name == "archive")
    result = lint(target, "--gpu-arch", "A100,L4", *old)
    assert result.errors == ["machine-too-old"] * 2
    driver, glibc = (x["message"] for x in result.findings if x["rule"] == "machine-too-old")
    assert driver.startswith("jax") and "needs driver 525 or later" in driver
    assert re.search(r"(jaxlib|libcu\w+) .* need glibc 2\.2[78] or later", glibc)
