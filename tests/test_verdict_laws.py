"""On generated packages, the verdict agrees with the real interpreter and obeys its laws."""

import re
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fixtures import generated, generated_conda
from fixtures.cli import lint
from fixtures.documented import ROOT
from fixtures.marks import seeds
from recipe_lint.model.verdict import NEEDS, SUPPLIES, TABLE

WHEELS, CONDA = generated.LAYOUTS, generated_conda.LAYOUTS


def seeded(count):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=len(seeds(count)),
        suppress_health_check=list(HealthCheck),
    )


def kind_of(layout):
    return generated if isinstance(layout, generated.Layout) else generated_conda


def checked(layout):
    with tempfile.TemporaryDirectory() as scratch:
        return lint(kind_of(layout).install(layout, Path(scratch))[1], "--package", "demo")


def severity(layout):
    run = checked(layout)
    return 2 if run.errors else 1 if run.warnings else 0


@seeded(40)
@given(WHEELS | CONDA)
def test_what_works_gets_no_error_and_what_fails_no_silence(layout):
    with tempfile.TemporaryDirectory() as scratch:
        alone, prefix = kind_of(layout).install(layout, Path(scratch))
        works, run = kind_of(layout).works(prefix), lint(prefix, "--package", "demo")
        assert generated.disagreement(works, run) is None, run
        assert not (works and lint(alone).errors)


@seeded(10)
@given(WHEELS.map(lambda layout: layout._replace(use="links")) | CONDA)
def test_more_breakage_is_never_milder(layout):
    """Of a library that is linked, so that each damage includes the one before."""
    whole, poorer, deleted = (
        severity(layout._replace(damage=damage)) for damage in ("none", "no symbol", "deleted")
    )
    assert whole <= poorer <= deleted


@seeded(8)
@given(
    WHEELS,
    st.sampled_from([("first", "hidden"), ("on request", "join"), ("never called", "pathlib")]),
)
def test_a_guess_gives_neither_an_error_nor_a_pass(layout, code):
    """No run path leads to the helper, and code that may or may not run may load it."""
    place, spelling = code
    fixed = {"use": "links", "run_path": "wrong", "damage": "none"}
    run = checked(layout._replace(place=place, spelling=spelling, **fixed))
    assert (run.errors, run.report["outcomes"]["library-missing"]) == ([], "unchecked"), run


@seeded(8)
@given(CONDA, st.sampled_from(["rpath", "runpath"]))
def test_a_library_and_its_symbols_have_their_requesters_need(layout, run_path):
    layout = layout._replace(run_path=run_path, is_behind_link=False)
    found = {severity(layout._replace(damage=damage)) for damage in ("no symbol", "deleted")}
    assert found == {1 if layout.user == "plugin" else 2}


@seeded(8)
@given(WHEELS, st.sampled_from(["comment", "docstring"]))
def test_neither_a_comment_nor_a_folder_decides(layout, place):
    assert severity(layout._replace(place=place)) == severity(layout._replace(place="none"))
    assert severity(layout._replace(folder="a/b/c/d")) == severity(layout._replace(folder="lib"))


@pytest.mark.parametrize("column", range(len(SUPPLIES)))
def test_a_stronger_need_is_never_milder(column):
    order = ["listed", "unchecked", "warning", "error"]
    assert all(a <= b for a, b in pairwise(order.index(TABLE[need][column]) for need in NEEDS))


def test_the_manual_shows_the_table_that_decides():
    rows = re.findall(r"(?m)^\|(?: \w*\s?\|){6}$", (ROOT / "docs/verdicts.md").read_text())
    head, *body = (row.replace("|", " ").split() for row in rows)
    assert tuple(head) == SUPPLIES and {need: tuple(rest) for need, *rest in body} == TABLE
