"""--solve, --deep and --resolution on wheels, against an index on the loopback address."""

import base64
import os

import pytest

from fixtures import small_jax
from fixtures.channel import ChannelServer, write_index
from fixtures.cli import lint
from fixtures.compiler import extension, library
from fixtures.packages import Wheel, write
from fixtures.widgets import calling, defining, provider_wheel, user_wheel

pytestmark = pytest.mark.usefixtures("no_user_settings")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    sources = {"1.0": ["old"], "1.1": ["old"], "1.2": ["old", "new"], "1.3": ["old", "new"]}
    wheels = [provider_wheel(folder, each, defining(*names)) for each, names in sources.items()]
    write(wheels[-1] / "widget/data", os.urandom(1_000_000))
    write_index(folder / "served", [*wheels, *small_jax.nvidia_wheels(folder)])
    write(folder / "served/simple/source-only/index.html", '<a href="source_only-1.tar.gz">a</a>')
    return folder / "served"


@pytest.fixture
def server(served, monkeypatch, no_user_settings):
    with ChannelServer(served) as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        yield server


def test_solve_reads_file_lists_and_deep_reads_symbols(server, tmp_path):
    wheel = user_wheel(tmp_path, calling("absent"), "widget<2")
    assert "--solve" in lint(wheel).unchecked("library-missing")
    lint(wheel, "--solve").assert_clean("library-missing", "dependencies-unsolvable")
    assert max(each.bytes_sent for each in server.requests) < 200_000
    assert lint(wheel, "--deep").errors == ["symbol-missing"]
    healthy = lint(user_wheel(tmp_path, calling("new", "PyLong_FromLong"), "widget<2"), "--deep")
    healthy.assert_clean("symbol-missing")


def test_a_library_that_no_resolved_wheel_has(server, tmp_path):
    wheel = user_wheel(tmp_path, "", "nvidia-nccl-cu12", 'widget; python_version < "3"')
    assert lint(wheel).code == 0
    assert lint(wheel, "--solve").errors == ["library-missing"]


def test_the_extra_with_the_gpus_libraries_is_taken(server, tmp_path):
    wheels = [each.pack(tmp_path / "dist") for each in small_jax.jax_wheels(tmp_path)]
    assert lint(*wheels).unchecked("cuda-library-missing")
    for flag in ("--solve", "--deep"):
        lint(*wheels, flag).assert_clean("cuda-library-missing", "cuda-tool-missing")


def test_no_solution_is_a_finding(server, tmp_path):
    result = lint(user_wheel(tmp_path, "", "widget>=2,<3"), "--deep")
    assert "widget" in result.finding("dependencies-unsolvable")["message"], result


@pytest.mark.parametrize(
    ("requirement", "faults"),
    [("source-only", {}), ("widget", {"simple": [401] * 9}), ("widget", {"files": [403] * 30})],
)
def test_what_cannot_be_had_is_no_finding(requirement, faults, server, tmp_path):
    server.faults = faults
    result = lint(user_wheel(tmp_path, "", requirement), "--deep")
    assert (result.code, result.findings) == (2, []), result


def test_pips_file_and_its_login_are_used(server, tmp_path, monkeypatch):
    url = server.url.replace("//", "//me:s3cret@")
    monkeypatch.delenv("PIP_INDEX_URL")
    file = write(tmp_path / "pip.conf", f"\ufeff[global]\r\nindex_url = {url}/simple\r\n")
    # The machine's own files are read as well.
    variables = {"PIP_CONFIG_FILE": file, "PIP_EXTRA_INDEX_URL": f"{url}/simple"}
    result = lint(user_wheel(tmp_path, calling("new"), "widget<2"), "--deep", "-v", env=variables)
    assert result.code == 0 and "s3cret" not in result.out + result.err, result
    assert server.requests[-1].authorization == f"Basic {base64.b64encode(b'me:s3cret').decode()}"


def test_another_cpu_and_another_python(tmp_path):
    cc, tag = "aarch64-linux-gnu-gcc", "cp313-cp313-manylinux_2_34_aarch64"
    widget = Wheel(tmp_path / "widget", "widget", tag=tag)
    library(widget / "widget/libwidget.so.1", defining("old"), cc=cc)
    demo = Wheel(
        tmp_path / "demo", "demo", requires=['widget<2; platform_machine == "aarch64"'], tag=tag
    )
    options = {"links": ["libwidget.so.1"], "rpath": "$ORIGIN/../widget", "cc": cc}
    extension(demo / "demo/_core.so", calling("new"), **options)
    variables = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": widget.pack(tmp_path / "links").parent}
    assert lint(demo.pack(tmp_path), "--deep", env=variables).errors == ["symbol-missing"]


def test_an_honest_and_a_dishonest_floor(server, tmp_path):
    options = "--deep", "--resolution", "lowest"
    result = lint(user_wheel(tmp_path, calling("new"), "widget>=1.0,<2"), *options)
    assert result.errors == ["dependency-floor-too-low"], result
    assert "widget>=1.2" in result.findings[0]["fix"]
    honest = lint(user_wheel(tmp_path, calling("new"), "widget>=1.2,<2"), *options)
    honest.assert_clean("dependency-floor-too-low")


def test_runtime_installs_the_oldest(server, tmp_path):
    wheel = user_wheel(tmp_path, calling("new"), "widget>=1.0,<2")
    result = lint(wheel, "--runtime", "--resolution", "lowest")
    assert (result.errors, result.stages[1]) == (["dependency-floor-too-low"], "failed"), result


@pytest.mark.parametrize(
    ("versions", "requires", "bound"),
    [
        (["1.0", "1.0.post1", "1.1"], ["widget>=1,<2"], "1.0.post1"),
        (["1.0+cu12", "1.1+cu12", "1.2+cu12"], ["widget>=1,<2"], "1.1"),
        (["1.0rc1", "1.0"], ["widget>=1.0rc1,<2"], "1.0"),
        (
            ["1.0", "1.1"],
            ["widget>=1,<2; python_version>'3'", "widget<1; python_version<'3'"],
            "1.1",
        ),
    ],
)
def test_the_floor_among_odd_versions(versions, requires, bound, tmp_path):
    for version in versions:
        provider_wheel(tmp_path, version, defining("new") * (version != versions[0])).pack(
            tmp_path / "links"
        )
    variables = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path / "links"}
    wheel = user_wheel(tmp_path, calling("new"), *requires)
    finding = lint(wheel, "--deep", "--resolution=lowest", env=variables).finding(
        "dependency-floor-too-low"
    )
    assert finding["message"].startswith("widget>=1") and f">={bound} " in finding["fix"]


def test_wheels_that_are_given_together_need_not_go_together(server, tmp_path):
    wheel = user_wheel(tmp_path, calling("new"), "widget>=1.2,<2", "Odd.Name")
    Wheel(tmp_path / "other", "other", requires=["widget<1.2"]).pack(wheel.parent)
    Wheel(tmp_path / "odd", "Odd.Name", requires=["widget; python_full_version>='3.11.4'"]).pack(
        wheel.parent
    )
    result = lint(wheel.parent, "--deep")
    assert (result.code, result.findings, len(result.reports)) == (0, [], 3), result


def test_a_python_that_uv_cannot_resolve_for(server, tmp_path):
    tag = "cp313-cp313t-manylinux_2_34_x86_64"
    result = lint(
        Wheel(tmp_path / "a", "a", requires=["widget"], tag=tag).pack(tmp_path), "--solve"
    )
    assert result.code == 2 and "cp313t" in result.err, result
