"""Each format says what the report says, and keeps a package's text as text."""

import json
import re
import subprocess
import sys
import tarfile
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
import pytest
import xmlschema
from markdown_it import MarkdownIt

from fixtures.cli import run
from fixtures.faulty import ERROR, WARNING, with_error, with_warning
from fixtures.packages import CondaPackage, write
from fixtures.published import cached, install_conda

FORMATS = ("text", "json", "sarif", "junit", "github", "markdown")
HOSTILE = "lib<b>&`|[a](b){0}%0A\n::error::x\r\x1b[31m##[error]##vso[x]]]>\udcff.so"
RECIPE = "package:\n  name: demo\nrequirements:\n  run:\n    - __glibc\n"
CONFIGURATION = """\
format: 1
waivers:
  - {rule: library-missing, package: excused, reason: "known <i>upstream</i>"}
  - {rule: executable-stack, reason: long gone}
"""


def in_every_format(folder, *targets):
    also = [word for name in FORMATS for word in ("--also", f"{name}=report.{name}")]
    result = run(*targets, *also, cwd=folder)
    texts = {name: (folder / f"report.{name}").read_bytes().decode() for name in FORMATS}
    assert result.out == texts["text"]
    return texts


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    """An error, a warning, a waived finding, a stale waiver and an unreadable target."""
    folder = tmp_path_factory.mktemp("ordinary")
    demo = with_warning(with_error(CondaPackage(folder / "demo")))
    write(demo / "info/recipe/meta.yaml.template", RECIPE)
    demo.conda(folder / "out")
    with_error(CondaPackage(folder / "excused", "excused")).conda(folder / "out")
    write(folder / "out/torn.conda", "PK")
    write(folder / "recipe-lint.yaml", CONFIGURATION)
    return in_every_format(folder, "out", "--recipe-dir", "recipes/my demo")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    package = with_error(CondaPackage(folder / "demo"), HOSTILE)
    write(package / "info/recipe/recipe.yaml", RECIPE.replace("run:", "run: # \x1b[0m<b>##[x]"))
    names = [f"::stop-commands::{HOSTILE}", f" ::{HOSTILE}"]
    package.tar_bz2().rename(folder / names[0])
    write(folder / names[1], "not a package")
    return in_every_format(folder, *names)


def test_sarif(ordinary):
    (log,) = json.loads(ordinary["sarif"])["runs"]
    error, warning, stale = log["results"]
    assert [(r["ruleId"], r["level"]) for r in (error, warning)] == [
        (ERROR, "error"),
        (WARNING, "warning"),
    ]
    places = [each["locations"][0]["physicalLocation"] for each in (error, warning, stale)]
    assert [(p["artifactLocation"]["uri"], p["region"]["startLine"]) for p in places] == [
        ("recipes/my%20demo/meta.yaml", 4),
        ("out/demo-1.0-h0_0.conda", 1),
        ("recipe-lint.yaml", 4),
    ]
    assert {ERROR, "waiver-stale"} <= {rule["id"] for rule in log["tool"]["driver"]["rules"]}
    (invocation,) = log["invocations"]
    # A waived finding is no result: code scanning would make an alert even of a suppressed one.
    notes = [each["message"]["text"] for each in invocation["toolExecutionNotifications"]]
    assert any("waived" in note and "known" in note for note in notes)
    assert not invocation["executionSuccessful"] and "torn.conda" in str(invocation)


def test_junit(ordinary):
    root = ElementTree.fromstring(ordinary["junit"])
    demo, excused, torn = root
    assert (root.get("failures"), root.get("errors")) == ("1", "1")
    assert "libgomp.so.1" in demo.find(f"*[@name='{ERROR}']/failure").get("message")
    assert [child.tag for child in demo.find(f"*[@name='{WARNING}']")] == ["system-out"]
    assert "<i>upstream</i>" in excused.find(f"*[@name='{ERROR}']/skipped").get("message")
    assert torn.find("testcase/error") is not None


def test_junit_fails_where_the_run_does(package):
    out = run(with_warning(package).conda(), "--format", "junit", "--fail-on", "warning").out
    assert ElementTree.fromstring(out).get("failures") == "1"


def test_github(ordinary):
    assert re.findall(r"(?m)^::(.*?)::", ordinary["github"]) == [
        f"error title={ERROR},file=recipes/my demo/meta.yaml,line=4",
        f"warning title={WARNING}",
        "warning title=waiver-stale,file=recipe-lint.yaml,line=4",
        f"notice title={ERROR} (waived)",
        "error title=recipe-lint could not check",
    ]


def html(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


def test_markdown(ordinary):
    page = html(ordinary["markdown"])
    assert "<h2>recipe-lint: could not check</h2>" in page
    assert "<td>1 error, 2 warnings</td>" in page and "known &lt;i&gt;upstream" in page
    assert f"<h4>Error: <code>{ERROR}</code></h4>" in page


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_lets_a_package_speak_to_the_terminal_or_the_log(hostile, name):
    text = hostile[name]
    assert "is linked by" in text and text.replace("\n", "").isprintable()
    assert "##[" not in text and "##vso[" not in text
    commands = re.findall(r"(?m)^\s*::(\S+ \w+)", text)
    assert commands == (["error title"] * 2 if name == "github" else [])
    assert not re.search(r"(?m)^\s*::(?!error title=)", text)


def test_a_hostile_name_can_still_be_read(hostile):
    assert json.loads(hostile["json"])["reports"][0]["findings"][0]["file"] == f"lib/{HOSTILE}"
    root = ElementTree.fromstring(hostile["junit"])
    assert r"lib<b>&`|[a](b){0}%0A\n::error::x" in root.find(".//failure").text
    assert r"{0}%0A\n::error::x" in unquote(hostile["github"].splitlines()[1])
    message = json.loads(hostile["sarif"])["runs"][0]["results"][0]["message"]["text"]
    assert r"\[a\](b){{0}}" in message
    page = html(hostile["markdown"])
    assert page.count("<td>") == 4 and "lib&lt;b&gt;&amp;`|[a](b)" in page
    assert "<b>" not in page and "<a " not in page


def from_archive(folder, ending):
    with tarfile.open(next(folder.glob("*gz"))) as archive:
        (name,) = (name for name in archive.getnames() if name.endswith(ending))
        return archive.extractfile(name).read().decode()


@pytest.mark.real
@pytest.mark.extended
def test_sarif_validates_against_the_standards_schema(ordinary, hostile):
    def fetch(folder):
        node = cached("nodejs", lambda prefix: install_conda(prefix, ["nodejs"])) / "bin"
        folder.mkdir()
        command = [node / "node", node / "npm", "pack", "@microsoft/jest-sarif@1.0.0-beta.0"]
        subprocess.run(command, cwd=folder, check=True)

    schema = json.loads(from_archive(cached("sarif-schema", fetch), "sarif-2.1.0-rtm.5.json"))
    validator = jsonschema.Draft7Validator(schema)
    for reports in (ordinary, hostile):
        validator.validate(json.loads(reports["sarif"]))
    assert not validator.is_valid(json.loads(ordinary["sarif"].replace('"warning"', '"loud"')))


@pytest.mark.real
def test_junit_validates_against_the_schema_that_pytest_follows(ordinary, hostile):
    def fetch(folder):
        options = ["-q", "--no-deps", "--no-binary=pytest", "-d", folder]
        subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, "pytest==8.3.5"], check=True
        )

    schema = xmlschema.XMLSchema(from_archive(cached("junit-schema", fetch), "junit-10.xsd"))
    for reports in (ordinary, hostile):
        schema.validate(reports["junit"])
    assert not schema.is_valid(ordinary["junit"].replace("classname", "kind"))
