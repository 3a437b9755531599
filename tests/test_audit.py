"""`recipe-lint audit`, against a channel on the loopback address."""

import json
import os
import random
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

import recipe_lint
from fixtures import published
from fixtures.channel import ChannelServer, write_channel
from fixtures.cli import COMMAND, lint, run
from fixtures.compiler import library
from fixtures.packages import CondaPackage, write
from recipe_lint.checks.engine.selection import builtin_folder
from recipe_lint.commands.audit.run import Shard, run_audit
from recipe_lint.commands.audit.saved import SavedReports
from recipe_lint.ecosystems.conda.channels.index import ChannelSpec, find_builds
from recipe_lint.ecosystems.conda.channels.settings import load_settings
from recipe_lint.model.options import Options
from recipe_lint.model.report import SubjectReport
from recipe_lint.pipeline.flow import Pipeline
from recipe_lint.support import download
from recipe_lint.support.cache import cache_folder
from recipe_lint.support.compression import zstd

VERSIONS = ["1.0", "1.2", "1.9", "1.10"]
NAMES = [f"demo-{version}-h0_0.conda" for version in VERSIONS]
PAYLOAD_BYTES = 300_000
RULE = """format: 1
rules:
  - id: readme-missing
    severity: {}
    summary: s
    check: required-files
    with: {{files: [{{path: README}}]}}
    message: m
    fix: f
    explanation: e
"""
WAIVER = "format: 1\nwaivers: [{rule: executable-stack, reason: known, expires: 2999-01-01}]\n"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The second and third version have an executable stack."""
    folder = tmp_path_factory.mktemp("history")
    packages = [CondaPackage(folder / version, version=version) for version in VERSIONS]
    for package, stack in zip(packages, ["noexec", "exec", "exec", "noexec"], strict=True):
        library(package / "lib/libdemo.so", flags=[f"-Wl,-z,{stack}stack"])
        write(package / "share/noise", random.Random(0).randbytes(PAYLOAD_BYTES))
    return write_channel(folder / "channel", packages)


@pytest.fixture
def server(history, tmp_path):
    with ChannelServer(shutil.copytree(history, tmp_path / "channel")) as started:
        yield started


def audit(server, *options, **more):
    server.requests.clear()
    return lint("audit", f"{server.url}::demo", *options, **more)


def fetched(server):
    return sorted({r.path.rpartition("/")[2] for r in server.requests if r.path.endswith(".conda")})


def statuses(result):
    return [report["stages"]["static"] for report in result.reports]


def change_record(server, name, **changes):
    path = server.folder / "linux-64/repodata.json"
    index = json.loads(path.read_text())
    index["packages.conda"][name] |= changes
    path.write_text(json.dumps(index))


def test_the_table_shows_where_a_fault_began_and_ended(server):
    result = run("audit", f"{server.url}::demo")
    assert result.code == 1
    lines = result.out.splitlines()
    assert [line.split() for line in lines[2:7]] == [
        ["executable-stack"],
        ["demo-1.0-h0_0", ".", "passed"],
        ["demo-1.2-h0_0", "E", "failed"],
        ["demo-1.9-h0_0", "E", "failed"],
        ["demo-1.10-h0_0", ".", "passed"],
    ]
    assert "  began  demo-1.2-h0_0, after demo-1.0-h0_0 passed" in lines
    assert "  ended  demo-1.10-h0_0" in lines


def test_reports_and_status_are_those_of_check_and_no_archive_stays(server, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    result = audit(server, env={"TMPDIR": scratch})
    checked = lint(*NAMES, cwd=server.folder / "linux-64")
    assert result.code == checked.code == 1
    assert [{k: v for k, v in r.items() if k != "build"} for r in result.reports] == checked.reports
    assert not list(scratch.iterdir())
    cache = Path(os.environ["RECIPE_LINT_CACHE"])
    assert all(path.stat().st_size < PAYLOAD_BYTES for path in cache.rglob("*"))


def test_the_channels_patched_dependencies_count(jaxlib, tmp_path):
    patch = {jaxlib.stem: {"depends": list(jaxlib.index["depends"])}}
    channel = write_channel(tmp_path / "channel", [jaxlib.drop("libcusolver-dev")], patch)
    assert lint(jaxlib.root).errors == ["cuda-library-missing"]
    with ChannelServer(channel) as server:
        lint("audit", f"{server.url}::jaxlib").assert_clean("cuda-library-missing")
        change_record(server, f"{jaxlib.stem}.conda", depends=jaxlib.index["depends"])
        result = lint("audit", f"{server.url}::jaxlib")
    assert result.errors == ["cuda-library-missing"]
    assert json.loads(result.out)["faults"][0]["current"]


@pytest.fixture
def quick(tmp_path):
    """With a rule that metadata decides, since no built-in one applies to `demo`."""
    rules = write(tmp_path / "noise.yaml", RULE.format("error").replace("README", "share/noise"))
    return ["--quick", "--rules", rules]


def test_quick_calls_no_build_passed(server, quick):
    text = run("audit", f"{server.url}::demo", *quick).out
    assert "4 read in part" in text and "passed" not in text
    assert audit(server, "--quick").code == 2


def test_quick_downloads_no_payload(server, quick):
    result = audit(server, *quick)
    assert (result.code, [report["target"] for report in result.reports]) == (0, NAMES)
    assert "--quick" in result.unchecked("executable-stack")
    archives = [request for request in server.requests if request.path.endswith(".conda")]
    assert {request.status for request in archives} == {206}
    assert sum(request.bytes_sent for request in archives) < PAYLOAD_BYTES / 2


def test_quick_copes_with_a_server_without_range_requests(server, quick):
    server.supports_ranges = False
    assert statuses(audit(server, *quick)) == ["passed"] * 4


@pytest.mark.parametrize("options", [[], ["--quick"]])
def test_errors_rate_limits_and_cut_connections_are_retried(server, options):
    server.faults = {NAMES[0]: [500, 503], NAMES[1]: [429, 429], NAMES[2]: ["cut", "cut"]}
    result = audit(server, *options)
    assert [report["error"] for report in result.reports] == [None] * 4
    assert not any(server.faults.values())


@pytest.mark.parametrize("is_quick", [False, True])
def test_unreadable_builds_do_not_stop_the_others_and_are_tried_again(server, quick, is_quick):
    options = quick if is_quick else []
    archive = server.folder / "linux-64" / NAMES[1]
    content = archive.read_bytes()
    archive.write_bytes(content[:1000])
    server.faults = {NAMES[0]: [403], NAMES[2]: ["cut"] * 50}
    result = audit(server, *options)
    assert result.code == 2
    assert statuses(result) == ["inconclusive"] * 3 + ["passed"]
    assert "403" in result.err and "cut short" in result.err and NAMES[1] in result.err

    archive.write_bytes(content)
    server.faults = {}
    assert "inconclusive" not in statuses(audit(server, *options))
    assert fetched(server) == NAMES[:3]


def test_an_unreadable_build_does_not_end_a_fault(server):
    server.faults = {NAMES[2]: [404], NAMES[3]: [404]}
    (fault,) = json.loads(audit(server).out)["faults"]
    assert (fault["builds"], fault["passed_after"], fault["current"]) == ([NAMES[1]], None, False)


class Gate(dict):
    """As a server's faults: holds the requests for archives, once some have been let through."""

    def __init__(self, let_through):
        super().__init__()
        self.tickets = threading.Semaphore(let_through)
        self.waiting, self.opened = threading.Semaphore(0), threading.Event()
        self[".conda"] = self

    def pop(self, place):
        if not self.tickets.acquire(blocking=False):
            self.waiting.release()
            self.opened.wait(120)


@pytest.mark.parametrize(("jobs", "let_through"), [(1, 2), (2, 1)])
def test_an_interrupted_run_leaves_nothing_and_resumes(server, tmp_path, jobs, let_through):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    server.faults = gate = Gate(let_through)
    command = [*COMMAND, "audit", f"{server.url}::demo", "--jobs", str(jobs)]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        assert all(gate.waiting.acquire(timeout=120) for _ in range(jobs))
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not gate.waiting.acquire(blocking=False), "more downloads at once than jobs"
    assert not list(scratch.iterdir())

    server.faults = {}
    result = audit(server)
    assert len(fetched(server)) == 4 - let_through
    gate.opened.set()
    assert statuses(result) == ["passed", "failed", "failed", "passed"]
    assert f"{let_through} of 4 builds" in result.err


def test_a_saved_result_is_the_same_result(server, tmp_path):
    write(tmp_path / "recipe-lint.yaml", WAIVER)
    first = audit(server, cwd=tmp_path)
    assert first.code == 0 and first.reports[1]["waived"]
    assert (audit(server, cwd=tmp_path).out, fetched(server)) == (first.out, [])
    assert (audit(server, "--fresh", cwd=tmp_path).out, len(fetched(server))) == (first.out, 4)

    damaged, *_ = cache_folder("audit").iterdir()
    damaged.write_text("[]")
    assert (audit(server, cwd=tmp_path).out, len(fetched(server))) == (first.out, 1)


def test_no_result_survives_a_change_of_rules_options_or_record(tmp_path):
    build = {"fn": "a.conda", "url": "http://127.0.0.1/a.conda", "sha256": "0" * 64, "depends": []}
    rules = write(tmp_path / "rules/own.yaml", RULE.format("warning"))
    config = write(tmp_path / "config.yaml", "format: 1\n")
    report = SubjectReport.skipped("a.conda", "for the test")

    def saved(**options):
        return SavedReports(Pipeline(Options(rules=(rules.parent,), config=config, **options)))

    saved().save(build, report)
    assert saved(jobs=3).load(build) == report
    for options in ({"quick": True}, {"expect": "cuda"}, {"ignore": ("executable-stack",)}):
        assert saved(**options).load(build) is None
    for changes in ({"depends": ["x"]}, {"constrains": ["x"]}, {"sha256": "1" * 64}):
        assert saved().load(build | changes) is None
    for path, text in ((rules, RULE.format("error")), (config, WAIVER)):
        saved().save(build, report)
        path.write_text(text)
        assert saved().load(build) is None
    # Neither the channel of a solve nor a file without a hash can be told to be unchanged.
    for store, record in ((saved(solve=True), build), (saved(), build | {"sha256": None})):
        store.save(record, report)
        assert store.load(record) is None


def test_no_result_survives_a_change_of_the_tool(server, tmp_path):
    tool = shutil.copytree(Path(recipe_lint.__file__).parent, tmp_path / "tool/recipe_lint")
    shutil.copytree(builtin_folder(), tool / "builtin", dirs_exist_ok=True)
    for changed, expected in (
        (None, 1),
        (None, 0),
        ("checks/base.py", 1),
        ("builtin/jax.yaml", 1),
    ):
        if changed:
            write(tool / changed, (tool / changed).read_text() + "# changed\n")
        variables = {"PYTHONPATH": tool.parent, "PYTHONDONTWRITEBYTECODE": ""}
        audit(server, "--quick", "--shard", "1/4", env=variables)
        assert len(fetched(server)) == expected


def test_shards_cover_every_build_once(server):
    shards = [audit(server, "--quick", "--shard", f"{number}/2") for number in (1, 2)]
    assert sorted(r["target"] for shard in shards for r in shard.reports) == sorted(NAMES)


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("{}::demo", ["--shard", "0/2"], "from 1 to N"),
        ("{}::demo", ["--shard", "5/5"], "is empty"),
        ("{}::demo>9", [], "no build that matches"),
        ("{}/absent::demo", [], "index"),
        ("demo", [], "a channel spec looks like"),
    ],
)
def test_bad_input(server, spec, options, cause):
    result = run("audit", spec.format(server.url), *options)
    assert (result.code, result.out) == (2, "") and cause in result.err


def test_a_token_is_neither_shown_nor_saved(server):
    server.faults = {NAMES[0]: [404]}
    result = lint("audit", f"{server.url}/t/s3cret-token/::demo", "--quick")
    assert statuses(result)[:2] == ["inconclusive", "skipped"]
    saved = cache_folder("audit").iterdir()
    texts = [zstd.decompress(path.read_bytes()[32:]).decode() for path in saved]
    assert texts and "s3cret" not in result.out + result.err + "".join(texts)


@pytest.mark.real
def test_quick_lists_every_published_cuda_jaxlib_without_a_payload(monkeypatch):
    def refuse(url, *arguments):
        raise AssertionError(f"{url} was downloaded")

    monkeypatch.setattr(download, "_copy", refuse)
    spec = "conda-forge/linux-64::jaxlib=*=cuda*"
    result = run_audit(spec, Shard(), Options(quick=True), fresh=True, note=print)
    builds = find_builds(ChannelSpec.parse(spec), load_settings())
    assert [report.target for report in result.report.reports] == [each["fn"] for each in builds]
    assert published.BENCHMARK in [each["fn"] for each in builds]
    assert [report.error for report in result.report.reports if report.error] == []
