"""`-v`: what was read, searched, chosen and skipped."""

import pytest

from fixtures.cli import lint, run
from fixtures.compiler import library
from fixtures.faulty import with_error


def test_it_tells_the_story_and_changes_no_report(package):
    library(package / "lib/sysroot/libinert\x1b.so")
    target = with_error(package).extracted()
    quiet, verbose = lint(target), lint(target, "-v")
    assert (quiet.code, quiet.out, quiet.err) == (verbose.code, verbose.out, "")
    for words in (
        "read /prefix/lib/libbroken.so",
        "links libgomp.so.1: missing, after searching /prefix/lib",
        "chose demo 1.0",
        r"skipped /prefix/lib/sysroot/libinert\x1b.so",
        "rule library-missing: failed",
    ):
        assert words in verbose.err


def test_it_shows_no_credentials(tmp_path):
    result = run("-v", "http://me:hunter2@127.0.0.1:1/t/s3cret/demo.conda?key=sesame")
    assert result.code == 2 and "debug: downloading http://127.0.0.1:1/t/***" in result.err
    assert not any(word in result.err for word in ("hunter2", "s3cret", "sesame"))


@pytest.mark.parametrize("name", ["check", "doctor", "graph", "diff", "audit", "rules", "explain"])
def test_every_command_takes_it(name):
    assert "-v, --verbose" in run(name, "--help").out


def test_it_may_come_before_the_command():
    result = run("-v", "rules")
    assert result.code == 0 and "rule files:" in result.err and "rpath-leak" in result.out
