"""recipe-lint.yaml: where it is found, what it changes, and how mistakes are told."""

from datetime import UTC, datetime, timedelta

import pytest

import recipe_lint
from fixtures.cli import lint, run
from fixtures.compiler import library
from fixtures.documented import example
from fixtures.faulty import ERROR, WARNING, with_error, with_warning
from fixtures.packages import CondaPackage, link, write

WAIVE = f"waivers:\n  - rule: {ERROR}\n    reason: known upstream\n"
OWN_RULES = """\
format: 1
rules:
  - id: Licence-Missing
    severity: error
    summary: The licence is not there.
    check: required-files
    with: {files: [{path: share/LICENSE}]}
    message: "{subject} has no licence"
    fix: install it
"""


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return with_warning(with_error(CondaPackage(tmp_path_factory.mktemp("p") / "demo"))).conda()


@pytest.fixture(autouse=True)
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text, folder=tmp_path: write(folder / "recipe-lint.yaml", f"format: 1\n{text}")


def found(target, **options):
    return {each.rule: each.severity for each in recipe_lint.check(target, **options).findings}


def test_the_nearest_file_counts(faulty, configure, tmp_path):
    configure(f"ignore: {ERROR}")
    deep = tmp_path / "a/b"
    deep.mkdir(parents=True)
    assert lint(faulty, cwd=deep).code == 0
    assert lint(faulty, "--no-config", cwd=deep).errors == [ERROR]
    configure(f"ignore: {WARNING}", tmp_path / "a")
    nearest = lint(faulty, cwd=deep)
    assert (nearest.errors, nearest.warnings) == ([ERROR], [])
    assert lint(faulty, "--config", tmp_path / "recipe-lint.yaml", cwd=deep).code == 0


def test_the_documented_example(jaxlib, tmp_path):
    write(tmp_path / "recipe-lint.yaml", example("configuration", "waivers:"))
    library(jaxlib / "lib/libvendored.so", flags=["-Wl,-z,execstack"])
    result = lint(jaxlib.conda())
    result.assert_clean("waiver-stale", "gpu-arch-missing")
    assert [each["expires"] for each in result.report["waived"]] == ["2099-06-30"]


def test_the_command_line_wins(faulty, configure):
    configure(f"select: {ERROR}, {WARNING}\nignore: [{ERROR}]\nfail-on: warning")
    assert found(faulty) == {WARNING: "warning"}
    assert found(faulty, select=ERROR) == {ERROR: "error"}
    assert (run(faulty).code, run(faulty, "--fail-on", "error").code) == (1, 0)


def test_severities(faulty, configure):
    configure(f"severities: {{{ERROR}: note, {WARNING}: error}}")
    assert found(faulty) == {ERROR: "note", WARNING: "error"}
    assert run("explain", ERROR).out.startswith(f"{ERROR} (note)")


def test_expectations_go_by_package(faulty, jaxlib, configure):
    configure(
        "expectations:\n- {package: JAX*, gpu-arch: '7.5, 9.0'}\n- {package: x, expect: cuda}"
    )
    assert "gpu-arch-missing" in found(jaxlib.extracted())
    assert set(found(jaxlib.root, gpu_arch="sm_90")) == {
        "expectation-unmatched",
        "gpu-arch-missing",
    }
    assert not recipe_lint.check(faulty).reports[0].cuda_evidence
    configure("expectations: {expect: cuda}")
    assert recipe_lint.check(faulty).reports[0].cuda_evidence


def test_rule_files_are_relative_to_the_configuration(faulty, configure, tmp_path):
    own = write(tmp_path / "lint/own.yaml", OWN_RULES)
    config = configure("rules: .\nselect: licence-missing", tmp_path / "lint")
    assert found(faulty, config=config, rules=own) == {"licence-missing": "error"}
    assert "licence-missing" in run("rules", "--config", config).out


def test_a_waived_finding_is_shown_and_does_not_count(faulty, configure):
    configure(WAIVE)
    result = lint(faulty)
    assert (result.code, result.warnings, result.stages[0]) == (0, [WARNING], "passed")
    (waived,) = result.report["waived"]
    assert (waived["rule"], waived["reason"]) == (ERROR, "known upstream")
    assert result.report["outcomes"][ERROR] == "waived"
    text = run(faulty).out
    assert "libgomp.so.1" in text and "waived: known upstream" in text and "1 waived" in text


@pytest.mark.parametrize(
    ("condition", "left"),
    [
        ("package: [other, De*]", []),
        ("file: '*/libbroken.so'", []),
        ("about: libgomp*", []),
        ("about: libgomp.so.1", []),
        ("file: libbroken.so", []),
        ("about: libgomp.so.2", [ERROR, "waiver-stale"]),
        ("about: libbroken.so", [ERROR, "waiver-stale"]),
        ("package: other", [ERROR, "waiver-stale"]),
        ("file: lib/libother.so", [ERROR, "waiver-stale"]),
        ("about: libother*", [ERROR, "waiver-stale"]),
    ],
)
def test_a_waiver_takes_only_what_it_names(faulty, configure, condition, left):
    configure(f"{WAIVE}    {condition}")
    assert list(found(faulty, ignore=WARNING)) == left


def test_an_expired_waiver_no_longer_holds(faulty, configure):
    today = datetime.now(UTC).date()
    configure(f"{WAIVE}    expires: {today + timedelta(1)}")
    assert ERROR not in found(faulty)
    configure(f"{WAIVE}    expires: {today - timedelta(1)}")
    result = lint(faulty)
    stale = result.finding("waiver-stale")
    assert result.errors == [ERROR] and "expired" in stale["message"]
    assert (stale["file"], stale["line"]) == ("recipe-lint.yaml", 3)


def test_a_waiver_is_stale_only_if_the_whole_run_has_no_use_for_it(faulty, configure, tmp_path):
    configure(WAIVE)
    sound = [with_warning(CondaPackage(tmp_path / name, name)).conda() for name in "ab"]
    assert lint(*sound).warnings.count("waiver-stale") == 1
    assert "waiver-stale" not in lint(*sound, faulty).warnings
    assert "waiver-stale" not in found(sound[0], ignore="waiver-stale")


@pytest.mark.parametrize(
    ("condition", "options", "says"),
    [
        ("", ["--ignore", ERROR], "did not decide"),
        ("", ["--select", WARNING], "did not decide"),
        ("package: other", ["--ignore", ERROR], "no package of this run"),
    ],
)
def test_a_waiver_that_another_run_may_need_is_a_note(faulty, configure, condition, options, says):
    configure(f"{WAIVE}    {condition}")
    stale = lint(faulty, *options).finding("waiver-stale")
    assert stale["severity"] == "note" and says in stale["message"]


def test_a_useless_waiver_is_told_of_although_its_rule_is_partly_unchecked(package, configure):
    library(with_error(package) / "lib/libopens.so", links=["libnrt.so.1"])
    configure(f"{WAIVE}    about: libnothing")
    result = lint(package.conda())
    assert result.unchecked(ERROR) and result.warnings == ["waiver-stale"]


@pytest.mark.parametrize("kind", ["extracted", "prefix", "venv"])
def test_a_target_cannot_configure_its_own_check(kind, package, configure, request, tmp_path):
    target = package.extracted() if kind == "extracted" else request.getfixturevalue(kind)
    inside = configure(f"ignore: {ERROR}", target / "info")
    configure(f"ignore: {WARNING}")
    result = lint("..", cwd=inside.parent)
    assert ERROR in result.report["outcomes"] and WARNING not in result.report["outcomes"]
    assert "not obeyed" in result.err
    alias = link(tmp_path / "alias", target)
    for config in (inside, link(tmp_path / "link.yaml", inside)):
        with pytest.raises(recipe_lint.CheckError, match="inside what is being checked"):
            recipe_lint.check(alias, config=config)


def test_nor_can_an_image_under_root(prefix, configure, tmp_path):
    configure(f"ignore: {ERROR}")
    report = recipe_lint.check("/prefix", root=tmp_path)
    assert (report.configuration, report.ignored_configurations) == (None, ("recipe-lint.yaml",))


def test_nor_can_one_among_several_in_a_folder(package, configure, tmp_path):
    configure(WAIVE, with_error(package).root)
    package.extracted()
    assert lint(tmp_path, cwd=package.root).errors == [ERROR]
    configure(WAIVE)
    assert lint(".").errors == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\nwaiver: []", ":3: unknown key 'waiver'; did you mean 'waivers'?"),
        ("ignore:\n  - rpath-leek", ":3: there is no rule 'rpath-leek'; did you mean 'rpath-leak'"),
        ("severities:\n  rpath: note", ":3: there is no rule 'rpath'; did you mean 'rpath-leak'"),
        ("severities: {rpath-leak: warn}", ":2: 'warn' is not valid here; did you mean 'warning'"),
        ("waivers:\n  - rule: rpath-leak", ":3: 'reason' is missing"),
        ("waivers: {rule: rpath-leak, reason: ' '}", ":2: a waiver needs a reason"),
        ("waivers: {rule: waiver-stale, reason: x}", ":2: waiver-stale cannot be waived"),
        (f"{WAIVE}    expires: 01/02/2030", ":5: expected a date such as"),
        ("expectations: {gpu-arch: hopper}", ":2: 'hopper' is not a GPU architecture"),
        ("expectations: {expect: gpu?}", ":2: "),
        ("rules: nowhere", ":2: there is no rule file or folder nowhere"),
        ("ignore: a\nignore: b", ":3: 'ignore' is given twice"),
        ("ignore: !!python/name:os.system x", ":2: YAML tags"),
        ("ignore:\n\t- a", ":3: this is not valid YAML: indent with spaces"),
        ("ignore:\xa0a\nselect: b", ":3: this is not valid YAML: there is a no-break space"),
        (f"{WAIVE}    file: */lib.so", ":5: this is not valid YAML: put a pattern"),
    ],
)
def test_a_mistake_names_its_place(faulty, configure, text, expected):
    configure(text)
    with pytest.raises(recipe_lint.CheckError) as caught:
        recipe_lint.check(faulty)
    assert f"recipe-lint.yaml{expected}" in str(caught.value)


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("format: 1", "format: 2\nnew: key", ":1: this version of recipe-lint reads format 1 only"),
        ("format: 1", "", ":2: 'format' is missing"),
        ("required-files", "require-files", ":6: there is no check 'require-files'; did you mean"),
        ("{path:", "{paht:", ":7: unknown key 'paht'; did you mean 'path'?"),
        ("it\n", "it\n    when: {framework: jaxx}", ":10: there is no framework 'jaxx'; did"),
        ("it\n", "it\n    explains: rpath-leek", ":10: there is no rule 'rpath-leek'; did"),
    ],
)
def test_so_does_one_in_a_rule_file(faulty, tmp_path, right, wrong, expected):
    own = write(tmp_path / "own.yaml", OWN_RULES.replace(right, wrong))
    result = run(faulty, "--rules", own)
    assert result.code == 2 and f"own.yaml{expected}" in result.err, result


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_as_clean_ones(faulty, configure, tmp_path, encoding):
    own = write(tmp_path / "own.yaml", OWN_RULES)
    config = configure(f"rules: own.yaml\n{WAIVE}")
    clean = recipe_lint.check(faulty)
    for path in (own, config):
        text = path.read_text().replace(ERROR, ERROR.upper()).replace("\n", "\r\n")
        write(path, text.encode(encoding))
    assert recipe_lint.check(faulty) == clean and clean.reports[0].waived


@pytest.fixture
def two_stacks(package):
    for name in ("lib/a/libvendored.so", "lib/libown.so"):
        library(package / name, flags=["-Wl,-z,execstack"])
    return package.conda()


def stack_waivers(*filters):
    entries = (
        f"  - rule: executable-stack\n    reason: prebuilt\n    {each}\n" for each in filters
    )
    return "waivers:\n" + "".join(entries)


def test_a_waiver_excuses_only_the_files_that_it_names(two_stacks, configure):
    configure(stack_waivers("file: '*/libvendored.so'"))
    result = lint(two_stacks)
    assert (result.code, result.warnings) == (1, [])
    assert result.finding("executable-stack")["files"] == ["lib/libown.so"]
    configure(stack_waivers("file: '*/libvendored.so'", "file: lib/libown.so"))
    lint(two_stacks).assert_clean("waiver-stale")


@pytest.mark.parametrize("blank", ["file:", "package: ''", "about: []"])
def test_a_blank_filter_matches_nothing_and_is_warned_of(two_stacks, configure, blank):
    configure(stack_waivers(blank))
    result = lint(two_stacks)
    assert result.errors == ["executable-stack"]
    assert f"blank {blank.partition(':')[0]}" in result.finding("waiver-stale")["message"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{package: dmeo, expect: cuda}", "dmeo matched no package"),
        ("{package: demo >=1, expect: cuda}", "matched no package"),
        ("{package: , expect: cuda}", "blank package"),
        ("{package: demo, expect: }", "blank expect"),
        ("{package: demo}", "demands nothing"),
    ],
)
def test_an_expectation_that_holds_nothing_to_anything(faulty, configure, entry, words):
    configure(f"expectations: [{entry}]")
    finding = lint(faulty, "--select", ERROR).finding("expectation-unmatched")
    assert words in finding["message"] and finding["line"] == 2


@pytest.mark.parametrize("names", ["demo", "'other, demo'", "'DE*'"])
def test_an_expectation_that_matches(faulty, configure, names):
    configure(f"expectations: [{{package: {names}, expect: cuda}}]")
    result = lint(faulty)
    assert result.report["outcomes"]["expectation-unmatched"] == "passed"
    assert "cuda-backend-missing" in result.errors


def test_a_variant_changes_a_rule_only_for_its_subjects(package, tmp_path):
    library(package / "lib/libuser.so", links=["libgone.so.1"])
    options = (
        package.install(tmp_path / "prefix"),
        "--package",
        "demo",
        "--rules",
        tmp_path / "r.yaml",
    )

    def with_variant(rule, name):
        variant = f"{{rule: {rule}, when: {{packages: {name}}}, message: mine}}"
        write(tmp_path / "r.yaml", f"format: 1\nvariants: [{variant}]\n")
        return lint(*options)

    assert with_variant("library-missing", "demo").finding("library-missing")["message"] == "mine"
    assert with_variant("library-missing", "other").finding("library-missing")["message"] != "mine"
    assert "did you mean 'library-missing'" in with_variant("library-mising", "demo").err
