"""--deep on conda packages, against channels on the loopback address."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixtures import small_jax
from fixtures.channel import ChannelServer, write_channel
from fixtures.cli import lint, run
from fixtures.compiler import extension, library
from fixtures.packages import SITE, CondaPackage, link, write
from fixtures.twins import check_both
from fixtures.widgets import calling, defining, provider, user
from recipe_lint.support.cache import cache_home

pytestmark = pytest.mark.usefixtures("no_user_settings")

BALLAST = 500_000


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """`widget` links `base`. Nothing leads to `bystander`."""
    folder = tmp_path_factory.mktemp("parts")
    base = provider(folder, "base", "1.0", defining("base"))
    source = defining("old") + calling("base")
    widget = provider(
        folder, "widget", "1.0", source, "base <2", "bystander", links=["libbase.so.1"]
    )
    bystander = provider(folder, "bystander", "1.0", "")
    for package in (base, widget, bystander):
        write(package / f"share/{package.stem}", os.urandom(BALLAST))
    write_channel(folder / "served", [base, widget, bystander])
    return folder


@pytest.fixture
def server(parts):
    with ChannelServer(parts / "served") as server:
        yield server


@pytest.fixture
def healthy(package):
    return user(package, calling("old"), "widget <2").conda()


@pytest.fixture
def broken(tmp_path):
    return user(CondaPackage(tmp_path / "broken"), calling("new"), "widget <2").conda()


def deep(target, server, *options, **more):
    return lint(target, "--deep", "-c", server.url, *options, **more)


def downloads(server):
    """The names of the packages whose payload was sent since the last call."""
    whole = [each.path for each in server.requests if each.bytes_sent > BALLAST]
    server.requests.clear()
    return sorted(path.rpartition("/")[2].partition("-")[0] for path in whole)


def cached_files(folder=""):
    return [p for p in (cache_home() / folder).rglob("*") if p.is_file()]


def test_it_binds_what_solve_cannot(healthy, broken, server):
    solved = lint(broken, "--solve", "-c", server.url)
    assert solved.code == 0 and "--deep" in solved.unchecked("symbol-missing")
    assert "new" in deep(broken, server).finding("symbol-missing")["message"]
    deep(healthy, server).assert_clean("symbol-missing", "library-shadowed", "file-clobbered")


def test_only_what_is_reached_is_fetched_once_and_not_kept(healthy, server, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    first = deep(healthy, server, env={"TMPDIR": temporary})
    assert downloads(server) == ["base", "widget"]
    assert sum(path.stat().st_size for path in cached_files()) < BALLAST / 10
    assert list(temporary.iterdir()) == []
    assert deep(healthy, server).out == first.out
    assert [each for each in server.requests if each.path.endswith(".conda")] == []


@pytest.mark.parametrize("damage", ["empty", "half", "one bit", "swapped"])
def test_a_damaged_entry_is_made_again(damage, broken, server):
    first = deep(broken, server)
    for folder in ("facts", "file-lists"):
        paths = cached_files(folder)
        contents = [path.read_bytes() for path in paths]
        for path, own, other in zip(paths, contents, contents[1:] + contents[:1], strict=True):
            flipped = own[:50] + bytes([own[50] ^ 1]) + own[51:]
            kinds = {"half": own[: len(own) // 2], "one bit": flipped, "swapped": other}
            path.write_bytes(kinds.get(damage, b""))
    downloads(server)
    assert (deep(broken, server).out, downloads(server)) == (first.out, ["base", "widget"])
    assert (deep(broken, server).out, downloads(server)) == (first.out, [])


def test_facts_for_other_rules_are_not_used(healthy, server, tmp_path):
    deep(healthy, server)
    downloads(server)
    rules = write(
        tmp_path / "own.yaml", "format: 1\nframeworks: [{name: a, packages: a, texts: b}]"
    )
    assert deep(healthy, server, "--rules", rules).code == 0
    assert downloads(server) == ["base", "widget"]


def test_a_dependency_that_was_rebuilt_under_its_name(broken, tmp_path):
    with ChannelServer(tmp_path / "served") as server:
        for symbol, errors in (("old", ["symbol-missing"]), ("new", [])):
            write_channel(
                tmp_path / "served", [provider(tmp_path, "widget", "1", defining(symbol))]
            )
            assert deep(broken, server).errors == errors


def test_runs_share_a_cache(broken, server):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: deep(broken, server, timeout=300), range(3)))
    assert [each.errors for each in runs] == [["symbol-missing"]] * 3
    assert len(cached_files("facts")) == 2


@pytest.mark.parametrize("fault", [404, "cut", "altered"])
def test_a_dependency_that_cannot_be_fetched(fault, healthy, parts, tmp_path):
    with ChannelServer(served := shutil.copytree(parts / "served", tmp_path / "served")) as server:
        assert lint(healthy, "--solve", "-c", server.url).code == 0
        if fault == "altered":
            write(next(served.rglob("base-*")), next(served.rglob("widget-*")).read_bytes())
        server.faults = {} if fault == "altered" else {"base-": [fault] * 9}
        result = deep(healthy, server)
    assert (result.code, result.findings) == (2, []) and "dependency base 1.0" in result.err, result


def extracted_as(tool, parts, tmp_path):
    """`widget` in that tool's cache, and the variables that lead there."""
    archive = next(parts.rglob("widget-*.conda"))
    record = json.loads((parts / "served/linux-64/repodata.json").read_text())["packages.conda"]
    places = {"conda": "told", "mamba": ".mamba/pkgs", "rattler": ".cache/rattler/cache/pkgs"}
    folder = shutil.copytree(parts / "widget-1.0", tmp_path / places[tool] / archive.stem)
    if tool == "rattler":
        digest = bytes.fromhex(record[archive.name]["sha256"])
        write(folder.with_name(f"{folder.name}.lock"), bytes(8) + digest)
    else:
        write(folder / "info/repodata_record.json", json.dumps(record[archive.name]))
    write(tmp_path / ".condarc", f"pkgs_dirs: [{tmp_path}/told]")
    return folder


@pytest.mark.parametrize("tool", ["conda", "mamba", "rattler"])
def test_another_tools_cache_is_used(tool, healthy, parts, server, tmp_path):
    extracted_as(tool, parts, tmp_path)
    write(
        tmp_path / ".conda/pkgs/base-1.0-h0_0.conda", next(parts.rglob("base-*.conda")).read_bytes()
    )
    deep(healthy, server).assert_clean("symbol-missing")
    assert [each for each in server.requests if "widget" in each.path or "base" in each.path] == []


@pytest.mark.parametrize("change", ["patched", "removed", "another build"])
def test_a_changed_copy_in_such_a_cache_is_not(change, healthy, parts, server, tmp_path):
    folder = extracted_as("conda", parts, tmp_path)
    path = folder / "lib/libwidget.so.1"
    path.write_bytes(path.read_bytes().replace(b"old\0", b"new\0"))
    if change == "removed":
        path.unlink()
    if change == "another build":
        CondaPackage.open(folder).extracted()
        write(folder / "info/repodata_record.json", json.dumps({"sha256": "0" * 64}))
    deep(healthy, server).assert_clean("symbol-missing")
    assert downloads(server) == ["base", "widget"]


def test_runtime_replaces_a_damaged_package_of_its_cache(healthy, server):
    assert lint(healthy, "--runtime", "-c", server.url).code == 0
    (path,) = (each for each in cached_files("packages") if each.name == "libwidget.so.1")
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert lint(healthy, "--runtime", "-c", server.url).code == 0


def test_runtime_installs_the_rebuilt_dependency_of_a_channel_without_sha256(healthy, tmp_path):
    with ChannelServer(tmp_path / "served") as server:
        for symbol, errors in (("old", []), ("new", ["symbol-missing"])):
            widget = provider(tmp_path, "widget", "1.0", defining(symbol))
            write_channel(server.folder, [widget], {widget.stem: {"sha256": None}})
            assert lint(healthy, "--runtime", "-c", server.url).errors == errors


def dangling_link(package, folder):
    link((widget := CondaPackage(folder / "w", "widget")) / "lib/libwidget.so.1", "libgone.so.1")
    user(package, "", "widget <2")
    return [widget], ["library-missing"]


def second_level(package, folder):
    user(package, "", "widget <2")
    return [provider(folder, "widget", "1", "", links=["libgone.so.1"])], ["library-missing"]


def shadowed(package, folder):
    user(package, calling("new"), "widget <2")
    library(
        package / "lib/libdemo.so",
        calling("new"),
        links=["libwidget.so.1"],
        rpath="$ORIGIN/a:$ORIGIN",
    )
    library(package / "lib/a/libwidget.so.1", defining("old"))
    return [provider(folder, "widget", "1", defining("new"))], ["library-shadowed"]


def overwritten(package, folder):
    user(package, calling("new"), "widget <2").add("late <2")
    late = CondaPackage(folder / "late", "late").add("widget")
    library(late / "lib/libwidget.so.1", defining("old"))
    return [provider(folder, "widget", "1", defining("new", "more")), late], ["file-clobbered"]


def loaded_by_python(package, folder):
    loader = CondaPackage(folder / "loader", "loader")
    library(loader / SITE / "loader/libinner.so", links=["libgone.so.1"])
    code = "import ctypes; ctypes.CDLL(__path__[0] + '/libinner.so')"
    write(loader / SITE / "loader/__init__.py", code)
    extension(package.add("loader <2") / SITE / "demo/_core.so", links=["libinner.so"])
    return [loader], ["library-missing"]


def for_any_python(package, folder):
    anywhere = CondaPackage(folder / "any", "anywhere", subdir="noarch", noarch="python")
    library(anywhere.add("python") / "site-packages/anywhere/libwidget.so.1", defining("old"))
    options = {"links": ["libwidget.so.1"], "rpath": "$ORIGIN/../anywhere"}
    extension(package.add("anywhere <2") / SITE / "demo/_core.so", calling("new"), **options)
    return [anywhere, CondaPackage(folder / "python", "python", "3.11.0")], ["symbol-missing"]


@pytest.mark.parametrize(
    "fault", [dangling_link, second_level, shadowed, overwritten, loaded_by_python, for_any_python]
)
def test_the_verdict_is_that_of_the_installed_package(fault, package, tmp_path):
    dependencies, errors = fault(package, tmp_path)
    with ChannelServer(write_channel(tmp_path / "served", dependencies)) as server:
        twins = check_both(package.conda(), (server.url,))
    assert (twins.deep.errors, twins.differences) == (errors, []), twins


def test_what_cudnn_opens_and_an_unusable_tool(jaxlib, tmp_path):
    dependencies = small_jax.conda_dependencies(tmp_path / "deps")
    channel = write_channel(tmp_path / "a", dependencies)
    healthy = lint(jaxlib.conda(), "--deep", "-c", channel, "--gpu-arch", "sm_90")
    healthy.assert_clean("cuda-library-missing", "driver-stub")
    reasons = {each["reason"] for each in healthy.report["unchecked"]}
    assert reasons == {"needs --runtime", "jax is not at hand; check an installed environment"}
    (tmp_path / "deps/libcudnn/lib/libcudnn_ops.so.9").unlink()
    (tmp_path / "deps/tools/bin/ptxas").chmod(0o644)
    result = lint(jaxlib.conda(), "--deep", "-c", write_channel(tmp_path / "b", dependencies))
    assert sorted(result.errors) == ["cuda-library-missing", "cuda-tool-missing"], result


def test_the_parts_of_a_framework_are_one_subject(tmp_path):
    core = CondaPackage(tmp_path / "core", "libtorch", "2.5.1", build="cuda129_0")
    library(core / "lib/libtorch_cuda.so", gpu=["sm_90"])
    front = CondaPackage(tmp_path / "front", "pytorch", "2.5.1", build="cuda129_0")
    write(front.add("libtorch 2.5.1") / SITE / "torch/__init__.py")
    channel = write_channel(tmp_path / "channel", [core])
    for _ in ("read", "from the cache"):
        result = lint(front.conda(), "--deep", "-c", channel, "--gpu-arch", "sm_100")
        assert "gpu-arch-missing" in result.errors and "sm_90" in str(result.report["gpu"]), result


def test_an_optional_package_is_not_missed(package, server):
    user(package, "", "widget <2").drop("widget").index["constrains"] = ["widget <2"]
    deep(package.conda(), server).assert_clean("library-missing")


@pytest.mark.parametrize(("symbol", "errors"), [("old", []), ("new", ["symbol-missing"])])
def test_another_cpu(symbol, errors, package, tmp_path):
    cc = "aarch64-linux-gnu-gcc"
    widget = provider(tmp_path, "widget", "1.0", defining("old"), cc=cc)
    user(package, calling(symbol), "widget <2", cc=cc)
    widget.index["subdir"] = package.index["subdir"] = "linux-aarch64"
    result = lint(package.conda(), "--deep", "-c", write_channel(tmp_path / "channel", [widget]))
    assert result.errors == errors and not result.unchecked("symbol-missing"), result


def test_packages_that_were_built_together(broken, tmp_path):
    provider(tmp_path, "widget", "1.0", defining("old")).conda(broken.parent)
    result = lint(broken.parent, "--deep", "-c", write_channel(tmp_path / "empty", []))
    assert (result.errors, len(result.reports)) == (["symbol-missing"], 2), result


def test_graph_diff_and_audit(healthy, broken, server, tmp_path):
    picture = json.loads(lint("graph", healthy, "--deep", "-c", server.url).out)
    assert picture["basis"] == "deep" and "lib/libbase.so.1" in str(picture["nodes"])
    assert run("diff", healthy, broken, "--solve", "-c", server.url).code == 0
    changed = run("diff", healthy, broken, "--deep", "-c", server.url)
    assert changed.code == 1 and "symbol-missing" in changed.out
    own = write_channel(tmp_path / "own", [CondaPackage.open(tmp_path / "broken")])
    assert lint("audit", f"{own}::demo", "--deep", "-c", server.url).errors == ["symbol-missing"]


def test_it_runs_nothing_and_needs_the_payload(package, server, tmp_path):
    write(package / "bin/.demo-post-link.sh", f"touch {tmp_path}/ran", executable=True)
    assert deep(package.conda(), server).code == 0 and not (tmp_path / "ran").exists()
    result = run(package.conda(), "--deep", "--quick")
    assert result.code == 2 and "--deep" in result.err
