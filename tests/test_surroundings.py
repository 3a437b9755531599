"""Faults around the command end in a right answer or a clear error, and the next run works."""

import hashlib
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fixtures.channel import ChannelServer
from fixtures.cli import COMMAND, lint, run
from fixtures.elf_edits import crafted
from fixtures.packages import link, write
from fixtures.surroundings import room_for, unprivileged
from recipe_lint.support.cache import cache_home


@pytest.fixture
def faulty(package):
    """A package with one error, so that a false pass would show."""
    write(package / "lib/libbig.so", crafted(os.urandom(200_000)))
    write(package / "lib/libempty.so")
    return package


@pytest.fixture
def server(faulty, tmp_path):
    write(tmp_path / "served/a.conda", faulty.conda().read_bytes())
    with ChannelServer(tmp_path / "served") as server:
        yield server


@pytest.fixture
def url(server):
    digest = hashlib.sha256((server.folder / "a.conda").read_bytes()).hexdigest()
    return f"{server.url}/a.conda#sha256={digest}"


@pytest.fixture
def downloads():
    return cache_home() / "downloads"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def files_in(*folders):
    return [path for folder in folders for path in folder.rglob("*") if not path.is_dir()]


def assert_right(result):
    assert (result.code, result.errors) == (1, ["binary-corrupt"]), result


def test_no_room_for_a_binary(faulty, scratch):
    result = run(faulty.conda(), preexec_fn=room_for(100_000))
    assert result.code == 2 and str(scratch) in result.err and "TMPDIR" in result.err
    assert not files_in(scratch)


def test_no_room_for_a_download(url, downloads):
    result = run(url, preexec_fn=room_for(100_000))
    assert result.code == 2 and str(downloads) in result.err and not files_in(downloads)
    assert_right(lint(url))


def test_no_room_for_the_report(package, tmp_path):
    old = write(tmp_path / "out/report", "old")
    result = lint(package.extracted(), "--output", old, preexec_fn=room_for(100))
    assert result.code == 2 and "cannot write" in result.err
    assert files_in(old.parent) == [old] and old.read_text() == "old"
    with open("/dev/full", "w") as full:
        result = run(package.root, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert result.code == 2 and "No space left" in result.err


def test_read_only_cache_and_home(url, scratch):
    cache = Path(os.environ["RECIPE_LINT_CACHE"])
    cache.chmod(0o555)
    assert_right(lint(url, env={"HOME": cache}, preexec_fn=unprivileged))
    assert not any(cache.iterdir()) and not any(scratch.iterdir())


def test_damaged_cache(url, server, downloads, package, tmp_path):
    assert_right(lint(url))
    (kept,) = files_in(downloads)
    assert_right(lint(url))
    assert len(server.requests) == 1
    (package / "lib/libempty.so").unlink()
    healthy = package.conda().read_bytes()
    for damage in (lambda path: write(path, healthy), os.mkfifo, os.mkdir):
        kept.unlink()
        damage(kept)
        assert_right(lint(url))
    assert_right(lint(url, env={"RECIPE_LINT_CACHE": write(tmp_path / "a file")}))


def test_runs_that_share_a_cache(url, downloads):
    with ThreadPoolExecutor() as pool:
        for result in pool.map(lint, [url] * 3):
            assert_right(result)
    assert len(files_in(downloads)) == 1


def test_a_download_cut_short(url, server, downloads):
    server.faults["a.conda"] = ["cut"] * 4
    result = run(url)
    assert result.code == 2 and "cut short" in result.err and not files_in(downloads)
    assert_right(lint(url))


def test_a_download_with_the_wrong_hash(server, downloads):
    result = run(f"{server.url}/a.conda#sha256={'0' * 64}")
    assert result.code == 2 and "should have" in result.err and not files_in(downloads)


def test_quick_survives_a_cut_and_a_server_without_ranges(url, server):
    server.faults["a.conda"] = ["cut"]
    assert_right(lint(url, "--quick"))
    server.supports_ranges = False
    assert_right(lint(url, "--quick"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_during_a_download(number, downloads, scratch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(300)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.conda#sha256={'0' * 64}"
        child = subprocess.Popen([*COMMAND, url], stderr=subprocess.PIPE, text=True)
        with listener.accept()[0]:
            assert files_in(downloads)
            child.send_signal(number)
            error = child.communicate()[1]
    assert child.returncode == 128 + number
    assert error == f"recipe-lint: error: stopped by {number.name}\n"
    assert not files_in(downloads) and not any(scratch.iterdir())


def test_closed_pipes_do_not_change_the_status(faulty):
    reader, writer = os.pipe()
    os.close(reader)
    archive = faulty.conda()
    for arguments, status in (([archive], 1), (["missing"], 2), (["--no-such-option"], 2)):
        child = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=writer)
        assert child.returncode == status, arguments
    os.close(writer)
    assert (
        subprocess.run([*COMMAND, archive], preexec_fn=lambda: os.closerange(0, 3)).returncode == 1
    )


def test_ascii_locale(package, tmp_path):
    write(package / "lib/é/libü.so")
    link(package / "lib/ß", "é")
    targets = [package.conda(tmp_path / "ö"), package.root, package.install(tmp_path / "é")]
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = lint(*targets, "--package", "demo", env=ascii_only)
    assert [finding["file"] for finding in result.findings] == ["lib/é/libü.so"] * 3
    result = run(targets[0], env=ascii_only)
    assert result.code == 1 and result.out.isascii() and r"lib\xfc.so" in result.out


def test_an_unreadable_archive(package):
    (archive := package.conda()).chmod(0)
    result = run(archive, preexec_fn=unprivileged)
    assert result.code == 2 and "Permission denied" in result.err
