"""`recipe-lint cache`, and the cache's limit."""

import json
import os
import time
from pathlib import Path

import pytest

from fixtures.channel import write_channel
from fixtures.cli import lint, run
from fixtures.packages import files_in, write

DAY = 24 * 3600
FACTS, OLD, NEW = f"facts/{'a' * 64}-{'0' * 12}", f"downloads/{'b' * 64}", f"downloads/{'c' * 64}"
USERS_OWN = ["notes/todo", "packages/mine/setup.py", "recipes/demo/meta.yaml"]


@pytest.fixture
def home():
    """Each file has 1 MB."""
    home = Path(os.environ["RECIPE_LINT_CACHE"])
    os.utime(write(home / "packages/a-1-0.lock"), (0, 0))
    days_unused = {FACTS: 9, OLD: 3, "packages/a-1-0/lib/a.so": 2, NEW: 0}
    for name, days in (days_unused | dict.fromkeys(USERS_OWN, 9)).items():
        write(home / name, bytes(1_000_000))
        entry = home.joinpath(*name.split("/")[:2])
        os.utime(entry, (then := time.time() - DAY * days, then))
    return home


def test_show(home):
    shown = json.loads(lint("cache").out)
    assert (shown["path"], shown["size"], shown["folders"]["downloads"]) == (str(home), 4e6, 2e6)
    assert run("cache").out == run("cache", "show").out and "4.0 MB" in run("cache").out


def test_trim_takes_the_oldest_payloads_first(home):
    assert run("cache", "trim", "--limit", "3.5 MB").out.startswith("removed 1.0 MB")
    assert OLD not in files_in(home)
    run("cache", "trim", env={"RECIPE_LINT_CACHE_LIMIT": "1m"})
    assert files_in(home) == [FACTS, *USERS_OWN]


def test_clear_removes_only_what_is_ours(home, tmp_path):
    (home / "packages/a-1-0/link").symlink_to(write(tmp_path / "outside/file").parent)
    assert run("cache", "clear").code == 0
    assert files_in(home) == USERS_OWN and (tmp_path / "outside/file").exists()


@pytest.mark.usefixtures("no_user_settings")
def test_a_run_keeps_it_within_its_limit_and_spares_what_may_be_in_use(home, package, tmp_path):
    (home / "index").mkdir()
    os.utime(home, (0, 0))
    words = package.conda(), "--solve", "-c", write_channel(tmp_path / "channel", [])
    assert run(*words, env={"RECIPE_LINT_CACHE_LIMIT": "500k"}, timeout=300).code == 0
    assert files_in(home) == [NEW, FACTS, *USERS_OWN]


@pytest.mark.parametrize("words", [["trim", "--limit", "-1"], ["--limit", "1G"], ["prune"]])
def test_bad_input_removes_nothing(words, home):
    assert run("cache", *words).code == 2 and len(files_in(home)) == 8


def test_a_folder_of_that_name_is_still_a_target(package, tmp_path):
    write(package / "share/file")
    package.conda(tmp_path / "cache")
    assert "demo-1.0" in run("cache", cwd=tmp_path).out
    assert "limit" in run("cache", "show", cwd=tmp_path).out
