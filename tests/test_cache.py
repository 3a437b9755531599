"""`recipe-lint cache`, and the cache's limit."""

import json
import os
import time
from pathlib import Path

import pytest

from fixtures.channel import write_channel
from fixtures.cli import lint, run
from fixtures.packages import files_in, write
from recipe_lint.support.cache import cache_folder, cache_home

DAY = 24 * 3600
FACTS, OLD, NEW = f"facts/{'a' * 64}-{'0' * 12}", f"downloads/{'b' * 64}", f"downloads/{'c' * 64}"
MARK = "CACHEDIR.TAG"
# Another program's cache, and names that look like ours.
USERS_OWN = [f"downloads/{'d' * 64}", "packages/b-1-0.lock", "uv/CACHEDIR.TAG", "uv/wheels/a"]


@pytest.fixture
def shared():
    """The folder that the user has named, with files of their own that were never used."""
    shared = Path(os.environ["RECIPE_LINT_CACHE"])
    for name in USERS_OWN:
        os.utime(write(shared / name, bytes(1_000_000)), (0, 0))
    yield shared
    assert set(USERS_OWN) <= set(files_in(shared))


@pytest.fixture
def home(shared):
    """Each file has 1 MB."""
    home = cache_folder("packages").parent
    os.utime(write(home / "packages/a-1-0.lock"), (0, 0))
    for name, days_unused in {FACTS: 9, OLD: 3, "packages/a-1-0/lib/a.so": 2, NEW: 0}.items():
        write(home / name, bytes(1_000_000))
        entry = home.joinpath(*name.split("/")[:2])
        os.utime(entry, (then := time.time() - DAY * days_unused, then))
    return home


def test_show(home):
    shown = json.loads(lint("cache").out)
    assert (shown["path"], shown["size"], shown["folders"]["downloads"]) == (str(home), 4e6, 2e6)
    assert run("cache").out == run("cache", "show").out and "4.0 MB" in run("cache").out


def test_trim_takes_the_oldest_payloads_first(home):
    assert run("cache", "trim", "--limit", "3.5 MB").out.startswith("removed 1.0 MB")
    assert OLD not in files_in(home)
    run("cache", "trim", env={"RECIPE_LINT_CACHE_LIMIT": "1m"})
    assert files_in(home) == [MARK, FACTS]


def test_clear_removes_only_what_is_ours(home, tmp_path):
    (home / "packages/a-1-0/link").symlink_to(write(tmp_path / "outside/file").parent)
    assert run("cache", "clear").code == 0
    assert files_in(home) == [MARK] and (tmp_path / "outside/file").exists()


@pytest.mark.usefixtures("no_user_settings")
def test_a_folder_that_we_did_not_mark_is_neither_cleared_nor_written(shared, package, tmp_path):
    write(cache_home() / OLD)
    write(cache_home() / MARK, "Signature: 8a477f597d28d172789f06886806bc55\n")
    assert run("cache", "clear").code == 0
    result = run(package.conda(), "--solve", "-c", write_channel(tmp_path / "channel", []))
    assert result.code == 0 and "not marked as recipe-lint's cache" in result.err
    assert files_in(cache_home()) == [MARK, OLD]


@pytest.mark.usefixtures("no_user_settings")
def test_a_run_keeps_it_within_its_limit_and_spares_what_may_be_in_use(home, package, tmp_path):
    (home / "index").mkdir()
    os.utime(home, (0, 0))
    words = package.conda(), "--solve", "-c", write_channel(tmp_path / "channel", [])
    assert run(*words, env={"RECIPE_LINT_CACHE_LIMIT": "500k"}, timeout=300).code == 0
    assert files_in(home) == [MARK, NEW, FACTS]


@pytest.mark.usefixtures("no_user_settings")
def test_a_home_that_does_not_exist_is_not_made(package, tmp_path):
    words = package.conda(), "--solve", "-c", write_channel(tmp_path / "channel", [])
    assert run(*words, env={"HOME": tmp_path / "homeless", "RECIPE_LINT_CACHE": ""}).code == 0
    assert not (tmp_path / "homeless").exists()
    assert run(*words, env={"HOME": tmp_path, "RECIPE_LINT_CACHE": ""}).code == 0
    assert (tmp_path / ".cache/recipe-lint/recipe-lint-cache/index").exists()


@pytest.mark.parametrize("words", [["trim", "--limit", "-1"], ["--limit", "1G"], ["prune"]])
def test_bad_input_removes_nothing(words, home):
    assert run("cache", *words).code == 2 and len(files_in(home)) == 6


def test_a_folder_of_that_name_does_not_hide_the_command(package, tmp_path):
    write(package / "share/file")
    package.conda(tmp_path / "cache")
    assert "demo-1.0" in run("./cache", cwd=tmp_path).out
    assert "limit" in run("cache", cwd=tmp_path).out
