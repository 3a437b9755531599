"""On generated wheels, the verdict agrees with the real interpreter and obeys its laws."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fixtures import generated
from fixtures.cli import lint
from fixtures.generated import LAYOUTS
from fixtures.marks import seeds


def seeded(count):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=len(seeds(count)),
        suppress_health_check=list(HealthCheck),
    )


def severity(layout):
    with tempfile.TemporaryDirectory() as scratch:
        run = lint(generated.install(layout, Path(scratch))[1], "--package", "demo")
    return 2 if run.errors else 1 if run.warnings else 0


@seeded(30)
@given(LAYOUTS)
def test_what_works_gets_no_error_and_what_fails_no_silence(layout):
    with tempfile.TemporaryDirectory() as scratch:
        wheel, prefix = generated.install(layout, Path(scratch))
        works, run = generated.imports(prefix), lint(prefix, "--package", "demo")
        assert generated.disagreement(works, run) is None, run
        assert not (works and lint(wheel).errors)


@seeded(8)
@given(LAYOUTS)
def test_more_breakage_is_never_milder(layout):
    """Of a library that the extension links, so that each damage includes the one before."""
    whole, poorer, deleted = (
        severity(layout._replace(use="links", damage=damage))
        for damage in ("none", "no symbol", "deleted")
    )
    assert whole <= poorer <= deleted


@seeded(8)
@given(LAYOUTS, st.sampled_from(["comment", "docstring"]))
def test_neither_a_comment_nor_a_folder_decides(layout, place):
    assert severity(layout._replace(place=place)) == severity(layout._replace(place="none"))
    assert severity(layout._replace(folder="a/b/c/d")) == severity(layout._replace(folder="lib"))
