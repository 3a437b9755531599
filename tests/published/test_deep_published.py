"""--deep and --resolution lowest on published packages, against the current indexes."""

import re
import subprocess

import pytest

from fixtures import published
from fixtures.cli import lint
from fixtures.packages import write
from fixtures.twins import check_both
from recipe_lint.ecosystems.conda.channels.index import ChannelSpec, find_builds
from recipe_lint.ecosystems.conda.channels.settings import load_settings
from recipe_lint.support.download import download

pytestmark = pytest.mark.real

FLOOR = "dependency-floor-too-low"


def test_only_jax_and_a_run_are_left(tmp_path):
    published.environment("conda-0.9.2")  # Its packages are then in the cache.
    archive = published.corpus_archive("jaxlib-0.9.2")
    result = lint(archive, "--deep")
    assert (result.errors, result.warnings) == ([], []), result
    reasons = {each["reason"] for each in result.report["unchecked"]}
    assert reasons == {"needs --runtime", "jax is not at hand; check an installed environment"}
    broken = published.editable(archive, tmp_path / "broken").drop("libcusolver-dev")
    assert lint(broken.extracted(), "--deep").errors == ["cuda-library-missing"]


@pytest.mark.extended
@pytest.mark.parametrize("name", published.CORPUS)
def test_the_corpus_gets_the_findings_of_its_installs(name):
    assert check_both(published.archive(name)).differences == []


def test_an_unbound_symbol_for_another_cpu(tmp_path):
    settings = load_settings()
    record = find_builds(ChannelSpec("conda-forge", "linux-aarch64", "libcurl"), settings)[-1]
    archive = download(record, settings, tmp_path).rename(tmp_path / record["fn"])
    lint(archive, "--deep").assert_clean("symbol-missing")
    package = published.editable(archive, tmp_path / "broken")
    path = (package / "lib/libcurl.so.4").resolve()
    write(path, path.read_bytes().replace(b"nghttp2_session_del\0", b"nghttp2_session_DEL\0"))
    assert lint(package.extracted(), "--solve").errors == []
    finding = lint(package.root, "--deep").finding("symbol-missing")
    assert "nghttp2_session_DEL" in finding["message"]


def test_an_honest_and_a_dishonest_floor(tmp_path):
    """glibc's loader is asked too, with the oldest version and with the one that is advised."""
    options = "--deep", "--resolution", "lowest"
    archive = published.archive(published.newest("libcurl")["fn"])
    lint(archive, *options).assert_clean(FLOOR)
    package = published.editable(archive, tmp_path / "loose").drop("libnghttp2")
    (finding,) = lint(package.add("libnghttp2 <2").extracted(), *options).findings
    oldest = re.search(r"allows libnghttp2 (\S+),", finding["message"])[1]
    working = re.search(r"libnghttp2 >=(\S+)", finding["fix"])[1]
    published.install_conda(prefix := tmp_path / "env", [f"libcurl =={package.index['version']}"])
    for version, loads in ((oldest, False), (working, True)):
        old = published.archive(published.newest(f"libnghttp2 =={version}")["fn"])
        library = published.editable(old, tmp_path / version) / "lib/libnghttp2.so.14"
        write(prefix / "lib/libnghttp2.so.14", library.read_bytes())
        command = ["ldd", "-r", prefix / "lib/libcurl.so.4"]
        told = subprocess.run(command, capture_output=True, text=True)
        assert ("undefined symbol: nghttp2" not in told.stdout + told.stderr) == loads
