"""Packages that are made to do harm. benchmarks/hostile.py measures what they cost."""

import bz2
import json
import tarfile
import zipfile

import pytest

from fixtures import raw_archives as raw
from fixtures.cli import lint, run
from fixtures.compiler import library
from fixtures.elf_edits import crafted, linking
from fixtures.hostile import CHEAP
from fixtures.packages import link, write
from recipe_lint.support import limits

# Wheels that are given together make one target.
WHEELS = [name for name in CHEAP if "wheel" in name]


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """Every case's report, and the new files, from a folder deep enough to hold what escapes."""
    top = tmp_path_factory.mktemp("hostile")
    folder = top / "a/b/c"
    for name, case in CHEAP.items():
        write(folder / name, case.make())
    before = set(top.rglob("*"))
    results = [
        lint(*names, cwd=folder, env={"TMPDIR": folder, "RECIPE_LINT_CACHE": top / "cache"})
        for names in (set(CHEAP) - set(WHEELS), *([name] for name in WHEELS))
    ]
    return {each["target"]: each for result in results for each in result.reports}, set(
        top.rglob("*")
    ) - before


@pytest.mark.parametrize("name", CHEAP)
def test_is_refused_or_reported(outcome, name):
    report, case = outcome[0][name], CHEAP[name]
    assert bool(report.get("error")) == (case.status == 2), report
    assert case.words in json.dumps(report.get("error") or report["findings"])


def test_nothing_is_written(outcome):
    assert outcome[1] == set()


def test_a_link_never_brings_in_a_file_from_outside(package, tmp_path):
    outside = library(tmp_path / "outside/libout.so", flags=["-zexecstack"])
    link(package / "lib/libout.so", outside)
    link(package / "lib/more", "../../outside")
    write(package / "lib/liba.so", linking(["libout.so"], ["$ORIGIN", "$ORIGIN/more"]))
    result = lint(package.extracted(), package.conda(), package.tar_bz2())
    for report in result.reports:
        assert report["outcomes"]["executable-stack"] == "passed"
        (finding,) = (each for each in report["findings"] if each["rule"] == "metadata-mismatch")
        assert sum("leads out of the prefix" in line for line in finding["evidence"]) == 2


def test_a_link_to_a_dependency_is_usual(package):
    link(package / "lib/deep/libcufft.so", "../../targets/lib/libcufft.so.11")
    lint(package.conda()).assert_clean("metadata-mismatch")


def test_linked_metadata_is_not_read(package, tmp_path):
    package.extracted()
    link(package / "info/index.json", (package / "info/index.json").rename(tmp_path / "outside"))
    result = run(package.root)
    assert result.code == 2 and "no info/index.json" in result.err


def test_the_last_of_two_members_is_the_one_judged(tmp_path):
    good, bad = raw.member("lib/liba.so", crafted()), raw.member("lib/liba.so", b"\0junk")
    itself = raw.member("lib/liba.so", type=tarfile.LNKTYPE, linkname="lib/liba.so")
    orders = {"a": [good, bad], "b": [bad, good], "c": [bad, itself]}
    result = lint(*(write(tmp_path / name, raw.conda(order)) for name, order in orders.items()))
    verdicts = [report["outcomes"]["binary-corrupt"] for report in result.reports]
    assert verdicts == ["failed", "passed", "failed"]


def test_names_cannot_drive_the_terminal(tmp_path):
    name = "lib/\x1b[2J\n::error::\udcff.so"
    result = run(write(tmp_path / "a", raw.conda([raw.member(name)])), errors="strict")
    assert result.code == 1 and r"\x1b[2J\n::error::" in result.out and "\x1b" not in result.out


def test_a_changed_byte_is_noticed_in_every_format(tmp_path):
    text = bytes(range(256)) * 400
    files = {
        "conda": raw.conda([raw.member("a", text)]),
        "bz2": bz2.compress(raw.info() + raw.member("a", text) + raw.END),
        "wheel": raw.wheel({"a": text}, zipfile.ZIP_STORED),
    }
    for name, content in files.items():
        at = 200 if name == "conda" else len(content) // 2
        write(tmp_path / name, content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    result = run(*files, cwd=tmp_path)
    assert result.code == 2 and result.err.count("truncated or damaged") == 3, result


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("format: !!python/object/apply:os.mkdir [made]", "tags such as"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "expands to more than",
        ),
        ("a: &a [*a]", "names no anchor"),
        ("[" * 100_000, "nest"),
        ("#" * (limits.TEXT_BYTES + 1), "larger than the limit"),
    ],
    ids=["Python tag", "alias bomb", "alias cycle", "nesting", "size"],
)
def test_hostile_rule_file(package, tmp_path, content, words):
    rules = write(tmp_path / "rules.yaml", content)
    result = run(package.extracted(), "--rules", rules, cwd=tmp_path)
    assert result.code == 2 and words in result.err and not (tmp_path / "made").exists()
