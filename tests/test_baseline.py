"""`--baseline`."""

import json
import shutil

import pytest

import recipe_lint
from fixtures.cli import lint, run
from fixtures.compiler import library
from fixtures.packages import CondaPackage, write

RULE = "cuda-library-missing"


@pytest.fixture
def baseline(jaxlib, tmp_path):
    """The report of a jaxlib that lacks cuFFT."""
    result = lint(jaxlib.drop("libcufft-dev").extracted())
    assert result.errors == [RULE]
    return write(tmp_path / "baseline.json", result.out)


def test_a_known_finding_is_shown_and_does_not_count(jaxlib, baseline):
    result = lint(jaxlib.conda(), "--baseline", baseline)
    assert (result.code, result.findings, result.stages[0]) == (0, [], "passed")
    assert [each["rule"] for each in result.report["known"]] == [RULE]
    assert (result.report["gone"], result.report["waived"]) == ([], [])
    assert recipe_lint.check(jaxlib.root, baseline=baseline).exit_code == 0


@pytest.mark.parametrize("name", ["text", "markdown", "github", "junit", "sarif"])
def test_every_format_shows_it(jaxlib, baseline, name):
    result = run(jaxlib.root, "--baseline", baseline, "--format", name)
    assert result.code == 0 and "libcufft.so" in result.out
    assert "known: it is in the baseline" in result.out


def test_another_library_is_a_new_finding(jaxlib, baseline):
    result = lint(jaxlib.drop("libcusolver-dev").extracted(), "--baseline", baseline)
    assert result.code == 1 and "libcusolver" in result.finding(RULE)["about"]
    assert len(result.report["known"]) == 1


def test_a_warning_that_became_an_error_is_new(jaxlib, baseline):
    write(baseline, baseline.read_text().replace('"severity": "error"', '"severity": "warning"'))
    result = lint(jaxlib.root, "--baseline", baseline)
    assert (result.errors, result.report["gone"]) == ([RULE], [])


def test_what_is_mended_is_named_but_not_what_was_left_unchecked(jaxlib, baseline):
    root = jaxlib.add("libcufft-dev").extracted()
    assert [x["rule"] for x in lint(root, "--baseline", baseline).report["gone"]] == [RULE]
    assert f"Gone since the baseline: error[{RULE}]" in run(root, "--baseline", baseline).out
    assert lint(root, "--baseline", baseline, "--ignore", RULE).report["gone"] == []


def test_it_holds_for_the_next_version_and_for_no_other_package(tmp_path):
    def build(name, version, soname):
        package = CondaPackage(tmp_path / name / version, name, version)
        library(package / "lib/libdemo.so", links=[soname], rpath="$ORIGIN")
        return package.conda()

    first = write(tmp_path / "first.json", lint(build("demo", "1.0", "libcufft.so.11")).out)
    later = lint(build("demo", "2.0", "libcufft.so.12"), "--baseline", first)
    assert (later.code, len(later.report["known"])) == (0, 1)
    assert lint(build("other", "1.0", "libcufft.so.11"), "--baseline", first).errors == [RULE]


def test_each_build_is_held_to_its_own_report(jaxlib, tmp_path):
    healthy = shutil.copytree(jaxlib.extracted(), tmp_path / "healthy")
    jaxlib.drop("libcufft-dev").extracted()
    baseline = write(tmp_path / "baseline.json", lint(healthy, jaxlib.root).out)
    CondaPackage.open(healthy).drop("libcufft-dev").extracted()
    reports = lint(healthy, jaxlib.root, "--baseline", baseline).reports
    assert [len(each["findings"]) for each in reports] == [1, 0]


def test_a_report_can_replace_its_own_baseline(jaxlib, baseline):
    for _ in range(2):
        assert lint(jaxlib.root, "--baseline", baseline, "--output", baseline).code == 0
    assert len(json.loads(baseline.read_text())["reports"][0]["known"]) == 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_as_windows_saves_it(jaxlib, baseline, encoding):
    write(baseline, baseline.read_text().replace("\n", "\r\n").encode(encoding))
    assert lint(jaxlib.root, "--baseline", baseline).code == 0


@pytest.mark.parametrize(
    "text",
    ["", "0 errors", "[]", '{"schema": 2, "reports": []}', '{"runs": []}', "[" * 100_000],
    ids=range(6),
)
def test_any_other_file_is_refused(jaxlib, tmp_path, text):
    result = run(jaxlib.root, "--baseline", write(tmp_path / "report", text))
    assert result.code == 2 and "is no JSON report" in result.err
