"""--solve, against channels on the loopback address."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import recipe_lint
from fixtures import small_jax
from fixtures.channel import ChannelServer, write_channel
from fixtures.cli import Run, lint
from fixtures.compiler import library
from fixtures.packages import CondaPackage, write
from fixtures.published import corpus_archive, editable
from recipe_lint.support.cache import cache_folder

pytestmark = pytest.mark.usefixtures("no_user_settings")


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """`demo` links libwidget.so.1, of which the provider table has never heard."""
    folder = tmp_path_factory.mktemp("parts")
    widget = CondaPackage(folder / "widget", "widget", "2.0")
    library(widget / "lib/libwidget.so.1")
    # Large and incompressible, so that fetching it would show.
    write(widget / "share/data", os.urandom(2_000_000))
    demo = CondaPackage(folder / "demo").add("widget >=2,<3")
    library(demo / "lib/libdemo.so", links=["libwidget.so.1"], rpath="$ORIGIN")
    write_channel(folder / "served/main", [widget, demo])
    write_channel(folder / "served/empty", [])
    write_channel(folder / "served/old", [CondaPackage(folder / "old", "widget", "1.0")])
    return folder


@pytest.fixture
def demo(parts):
    return parts / "served/main/linux-64/demo-1.0-h0_0.conda"


@pytest.fixture
def server(parts):
    with ChannelServer(parts / "served") as server:
        yield server


def archive_requests(server):
    return [request for request in server.requests if request.path.endswith(".conda")]


def assert_solved(run):
    run.assert_clean("library-missing", "dependencies-unsolvable")


def test_file_lists_come_by_range_requests_and_then_from_the_cache(demo, server):
    assert "libwidget.so.1" in lint(demo).unchecked("library-missing")
    assert_solved(lint(demo, "--solve", "-c", f"{server.url}/main"))
    assert 0 < sum(request.bytes_sent for request in archive_requests(server)) < 100_000
    server.requests.clear()
    assert_solved(lint(demo, "--solve", "-c", f"{server.url}/main"))
    assert archive_requests(server) == []
    (cached,) = cache_folder("file-lists").iterdir()
    cached.write_bytes(cached.read_bytes()[:-1])
    server.supports_ranges = False
    assert_solved(lint(demo, "--solve", "-c", f"{server.url}/main"))


def test_a_library_that_no_solved_package_has(package, server):
    library(package / "lib/libdemo.so", links=["libwidget.so.2"], rpath="$ORIGIN")
    run = lint(package.add("widget").conda(), "--solve", "-c", f"{server.url}/main")
    assert run.errors == ["library-missing"], run
    assert "libwidget.so.2" in run.findings[0]["message"]


def test_a_dropped_dev_package_is_named(jaxlib, tmp_path):
    dependencies = small_jax.conda_dependencies(tmp_path / "deps")
    next(p for p in dependencies if p.index["name"] == "libcudnn-dev").index["version"] = "9.10.2"
    channel = write_channel(tmp_path / "channel", dependencies)
    lint(jaxlib.conda(), "--solve", "-c", channel).assert_clean("cuda-library-missing")
    run = lint(jaxlib.drop("libcusolver-dev").conda(), "--solve", "-c", channel)
    assert run.errors == ["cuda-library-missing"], run
    assert "libcusolver-dev" in run.findings[0]["fix"]


@pytest.mark.parametrize("flag", ["--solve", "--runtime"])
def test_unsolvable_dependencies_are_a_finding(flag, jaxlib, server):
    jaxlib.index["depends"] += ["widget >=3"]
    run = lint(jaxlib.conda(), flag, "-c", f"{server.url}/main")
    assert (run.code, run.errors) == (1, ["dependencies-unsolvable"]), run
    assert "no candidates" in " ".join(run.findings[0]["evidence"]).lower()


def test_the_message_names_only_what_has_no_candidates(package, server, tmp_path):
    middle = CondaPackage(tmp_path / "middle", "middle", "1.0", depends=["absent >=2"])
    targets = package.add("middle").conda(), middle.conda()
    report = lint(*targets, "--solve", "-c", f"{server.url}/main").reports[0]
    assert report["findings"][0]["message"].endswith("cannot satisfy absent >=2 for middle")


def test_the_solve_is_for_any_users_machine(package, server):
    package.add("__glibc >=2.50", "__cuda >=13", "__archspec 1.* x86_64_v4")
    run = lint(package.conda(), "--solve", "-c", f"{server.url}/empty")
    assert run.report["outcomes"]["dependencies-unsolvable"] == "passed", run


@pytest.mark.parametrize(
    ("need", "code"), [("__cuda_arch >=8.0", 0), ("__cuda_arch >=7,<9", 0), ("__no_such", 1)]
)
def test_a_dependency_on_the_gpus_architecture_is_solved(need, code, package, server):
    run = lint(package.add(need).conda(), "--solve", "-c", f"{server.url}/empty")
    assert (run.code, run.errors) == (code, ["dependencies-unsolvable"] * code), run


@pytest.mark.parametrize(
    ("need", "enough", "too_old", "words"),
    [
        ("__glibc >=2.36", "--glibc=2.36", "--glibc=2.35", "part 1.0 needs glibc 2.36"),
        ("__cuda >=12.4", "--driver=550", "--driver=535", "part 1.0 needs driver 550"),
        (
            "__cuda_arch >=8.0",
            "--gpu-arch=A100",
            "--gpu-arch=H100,T4",
            "cannot satisfy __cuda_arch",
        ),
    ],
)
def test_the_solve_is_for_a_described_machine(need, enough, too_old, words, package, tmp_path):
    channel = write_channel(tmp_path / "c", [CondaPackage(tmp_path / "part", "part").add(need)])
    library(package / "lib/libdemo.so", gpu=["sm_75", "sm_80", "sm_90"])
    package.index["build"] = "cuda126_0"
    check = package.add("part", "__cuda").conda(), "--solve", "-c", channel
    assert lint(*check, enough).code == 0
    (finding,) = (each for each in lint(*check, too_old).findings if each["severity"] == "error")
    assert words in finding["message"]


def test_a_package_for_a_newer_glibc_is_skipped_at_run_time(tmp_path, server):
    package = small_jax.cpu_jaxlib(tmp_path / "jaxlib").drop("python").add("__glibc >=2.90")
    shutil.rmtree(package / "info/recipe")
    run = lint(package.conda(), "--runtime", "-c", f"{server.url}/empty")
    assert (run.errors, run.stages[1]) == ([], "skipped"), run


def test_siblings_count_as_a_channel(demo, server):
    run = lint(demo.parent, "--solve", "-c", f"{server.url}/empty")
    assert (run.code, run.findings, len(run.reports)) == (0, [], 2), run
    assert not run.unchecked("library-missing")


def test_a_stale_sibling_does_not_hide_the_channels_build(demo, parts, server):
    run = lint(demo, parts / "served/old/linux-64", "--solve", "-c", f"{server.url}/main")
    assert (run.code, run.findings) == (0, []), run


def test_channel_priority_is_flexible_unless_set_to_strict(demo, server, tmp_path):
    channels = ["-c", f"{server.url}/old", "-c", f"{server.url}/main"]
    assert_solved(lint(demo, "--solve", *channels))
    write(tmp_path / ".condarc", "channel_priority: strict")
    assert lint(demo, "--solve", *channels).errors == ["dependencies-unsolvable"]


def test_a_published_twin_does_not_stand_in_for_the_package(package, server):
    run = lint(package.add("absent").conda(), "--solve", "-c", f"{server.url}/main")
    assert run.errors == ["dependencies-unsolvable"], run
    assert "absent" in run.findings[0]["message"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".condarc", "channel_alias: {url}\nchannels: [main]"),
        (".condarc", "channels: [defaults]\ndefault_channels: [{url}/main]"),
        (".condarc", "channels: [main]\ncustom_channels: {{main: '{url}'}}"),
        (".mambarc", "channels: [far]\nmirrored_channels: {{far: ['{url}/main']}}"),
        (
            ".pixi/config.toml",
            'default-channels = ["{url}/far"]\n[mirrors]\n"{url}/far" = ["{url}/main"]',
        ),
    ],
)
def test_the_users_settings_are_honoured(file, text, demo, server, tmp_path):
    write(tmp_path / file, text.format(url=server.url))
    assert_solved(lint(demo, "--solve", env={"CONDA_CHANNEL_ALIAS": server.url}))
    assert all(request.path.startswith("/main/") for request in server.requests)


def test_settings_of_the_wrong_type_name_their_file(demo, server, tmp_path):
    write(tmp_path / ".condarc", "channels: {a: b}")
    run = lint(demo, "--solve", "-c", f"{server.url}/main")
    assert run.code == 2 and ".condarc" in run.err, run


@pytest.mark.parametrize("configured", [False, True])
def test_index_and_file_lists_go_through_the_proxy(configured, demo, server, tmp_path):
    if configured:
        write(tmp_path / ".condarc", f"proxy_servers: {{http: '{server.url}'}}")
    with ChannelServer(tmp_path) as direct:
        variables = {} if configured else {"http_proxy": server.url}
        assert_solved(lint(demo, "--solve", "-c", f"{direct.url}/main", env=variables))
    assert direct.requests == []


def test_an_unreachable_channel_is_no_finding_and_shows_no_password(demo, tmp_path):
    with ChannelServer(tmp_path) as closed:
        # Bound, but no longer listening.
        closed.socket.shutdown(2)
        url = closed.url.replace("//", "//user:hunter2@")
        run = lint(demo, "--solve", "-c", f"{url}/t/token123/main")
    assert (run.code, run.findings) == (2, []), run
    assert "127.0.0.1" in run.err
    assert "hunter2" not in run.out + run.err and "token123" not in run.out + run.err


@pytest.mark.parametrize(("channel", "faults"), [("absent", {}), ("main", {"widget": [403] * 9})])
def test_a_channel_that_refuses_is_no_finding(channel, faults, demo, server):
    server.faults = faults
    run = lint(demo, "--solve", "-c", f"{server.url}/{channel}")
    assert (run.code, run.findings) == (2, []), run


def test_credentials_reach_the_channel_and_passing_faults_are_retried(demo, server):
    server.faults = {"widget": [503, "cut"]}
    assert_solved(lint(demo, "--solve", "-c", server.url.replace("//", "//me:secret@") + "/main"))
    assert all(request.authorization for request in server.requests)


def test_a_spec_and_a_url_share_one_verified_download(server):
    run = lint(f"{server.url}/main::widget=2.0=h0*")
    assert (run.code, run.report["target"]) == (0, "widget-2.0-h0_0.conda"), run
    assert lint(f"{server.url}/main/linux-64/widget-2.0-h0_0.conda").code == 0
    assert len(archive_requests(server)) == 1
    run = lint(f"{server.url}/main::widget>=3")
    assert run.code == 2 and "no build that matches" in run.err, run


def test_a_malformed_url_is_a_clear_error():
    run = lint("http://[bad/a.conda")
    assert run.code == 2 and "not a valid URL" in run.err, run


def test_a_download_with_the_wrong_hash_is_refused(package, tmp_path):
    write(package / "share/file")
    write_channel(tmp_path / "served/main", [package], {package.stem: {"sha256": "0" * 64}})
    with ChannelServer(tmp_path / "served") as server:
        url = f"{server.url}/main/linux-64/{package.stem}.conda"
        for target in (f"{server.url}/main::demo", url, f"{url}#sha256={'1' * 64}"):
            run = lint(target)
            assert run.code == 2 and "but should have" in run.err, run
    assert list(cache_folder("downloads").iterdir()) == []


def test_a_spec_has_the_channels_patched_dependencies(package, tmp_path):
    write(package / "share/file")
    channel = write_channel(tmp_path / "main", [package], {package.stem: {"depends": ["absent"]}})
    run = lint(f"{channel}::demo", "--solve", "-c", channel)
    assert run.errors == ["dependencies-unsolvable"], run


# The index is fetched by another process, so this counts all that comes beyond it.
COUNTING = """
import atexit, socket, sys
from recipe_lint.commands.main import run

sizes, readinto = [], socket.SocketIO.readinto
socket.SocketIO.readinto = lambda *a: (sizes.append(size := readinto(*a)), size)[1]
atexit.register(lambda: print(sum(filter(None, sizes)), file=sys.stderr))
run()
"""


@pytest.mark.real
def test_the_real_jaxlib_is_checked_whole_for_a_few_megabytes(tmp_path, monkeypatch):
    path = corpus_archive("jaxlib-0.9.2")
    broken = editable(path, tmp_path / "broken").drop("libcusolver-dev").extracted()
    monkeypatch.setenv("RECIPE_LINT_CACHE", str(tmp_path / "cache"))
    command = [sys.executable, "-c", COUNTING, path, "--solve", "--format", "json"]
    run = Run(subprocess.run(command, capture_output=True, text=True))
    assert (run.code, run.errors) == (0, []), run
    for rule in ("library-missing", "cuda-library-missing", "cuda-tool-missing"):
        assert run.report["outcomes"][rule] == "passed" and not run.unchecked(rule)
    lists = len(list(cache_folder("file-lists").iterdir()))
    print(f"\n{lists} file lists, {int(run.err):,} bytes")
    assert 100_000 < int(run.err) < 50_000_000
    run = lint(broken, "--solve")
    assert run.errors == ["cuda-library-missing"], run
    assert "libcusolver-dev" in run.findings[0]["fix"]


@pytest.mark.parametrize("channel", ["~no-such-user/channel", "./a\x01"])
def test_a_channel_that_is_no_usable_path(package, channel):
    assert lint(package.add("python").conda(), "--solve", "-c", channel).code == 2


def test_runtime_judges_what_it_installed(tmp_path):
    """Only the installed dependency shows that it lacks a symbol."""
    helper = CondaPackage(tmp_path / "helper", "helper")
    linked = library(helper / "lib/libhelper.so.1", "int call(void) { return 1; }")
    package = small_jax.cpu_jaxlib(tmp_path / "jaxlib").drop("python").add("helper")
    source = "int call(void); int use(void) { return call(); }"
    library(package / "lib/libuser.so", source, links=[linked], rpath="$ORIGIN")
    for source, outcome in (("int call(void) { return 1; }", "passed"), ("", "failed")):
        library(linked, source)
        channel = write_channel(tmp_path / outcome, [helper])
        variables = {"RECIPE_LINT_CACHE": tmp_path / f"cache-{outcome}"}
        run = lint(package.conda(), "--runtime", "-c", channel, env=variables)
        assert run.report["outcomes"]["symbol-missing"] == outcome, run


def test_a_folder_is_solved_with_one_fetch_of_the_index(demo, server, tmp_path):
    """The package that has no solution is in the middle, and spoils no other."""
    for name, widget in {"a": "widget", "b": "widget >=9", "c": "widget"}.items():
        CondaPackage(tmp_path / name, name).add(widget).conda(tmp_path / "folder")
    run = lint(tmp_path / "folder", "--solve", "-c", f"{server.url}/main")
    outcomes = [report["outcomes"]["dependencies-unsolvable"] for report in run.reports]
    assert outcomes == ["passed", "failed", "passed"]
    fetched = (each.path for each in server.requests if each.bytes_sent and each.status == 200)
    assert list(fetched).count("/main/linux-64/repodata.json") == 1


def test_each_call_of_check_has_a_solver_of_its_own(demo, parts, tmp_path):
    """So the second sees what was published in between, and no process is left."""

    def outcome():
        (report,) = recipe_lint.check(demo, solve=True, channels=tmp_path / "channel").reports
        return report.outcomes["dependencies-unsolvable"]

    children = Path(f"/proc/self/task/{threading.get_native_id()}/children")
    before = children.read_text()
    write_channel(tmp_path / "channel", [])
    assert outcome() == "failed"
    write_channel(tmp_path / "channel", [CondaPackage(tmp_path / "widget", "widget", "2.0")])
    assert outcome() == "passed"
    assert children.read_text() == before


def test_a_failed_install_ends_the_solver_before_its_prefix_is_removed(tmp_path):
    """Its other downloads would go on, and be linked into a folder that is being deleted."""
    large, lost = CondaPackage(tmp_path / "large", "large"), CondaPackage(tmp_path / "lost", "lost")
    for number in range(1200):
        write(large / f"share/{number}")
    channel = write_channel(tmp_path / "served", [large, lost])
    next(channel.glob("linux-64/lost-*")).unlink()
    package = small_jax.cpu_jaxlib(tmp_path / "jaxlib").drop("python").add("large", "lost").conda()
    (temporary := tmp_path / "temporary").mkdir()
    with ChannelServer(channel) as server:
        for _ in range(3):
            run = lint(package, "--runtime", "-c", server.url, env={"TMPDIR": temporary})
            assert "lost-1.0" in run.report["details"]["load"], run
            assert not any(temporary.iterdir())
