"""The command's options and endings, and `recipe_lint.check()`."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import recipe_lint
from fixtures.channel import write_channel
from fixtures.cli import COMMAND, lint, run
from fixtures.compiler import library
from fixtures.documented import ROOT, example
from fixtures.faulty import ERROR, WARNING, with_error, with_warning
from fixtures.packages import CondaPackage, write
from recipe_lint.commands.api import Choices
from recipe_lint.commands.check import check as command
from recipe_lint.output.json_report import render_json
from recipe_lint.support.workers import map_in_processes


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    healthy = CondaPackage(folder / "healthy", "healthy")
    library(healthy / "lib/libfine.so")
    return {
        "healthy": healthy.conda(),
        "warning": with_warning(CondaPackage(folder / "warning", "warning")).conda(),
        "error": with_error(CondaPackage(folder / "error", "error")).conda(),
        "torn": write(folder / "torn.conda", "PK"),
    }


@pytest.mark.parametrize(
    ("names", "options", "code"),
    [
        ("healthy warning", [], 0),
        ("healthy warning", ["--fail-on", "warning"], 1),
        ("error healthy", [], 1),
        ("error torn healthy", [], 2),
    ],
)
def test_exit_status_of_several_targets(built, names, options, code):
    targets = [str(built[name]) for name in names.split()]
    result = lint(*targets, *options)
    assert result.code == code
    assert [report["target"] for report in result.reports] == targets
    assert ("torn.conda" in result.err) if code == 2 else (result.err == "")


def test_select_and_ignore(built):
    selected = lint(built["error"], "--select", f"RPATH_LEAK,{ERROR}", "--ignore", ERROR)
    assert (selected.code, selected.report["outcomes"]) == (0, {WARNING: "passed"})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--select", "rpath-leek"], "did you mean 'rpath-leak'?"),
        (["--select", ERROR, "--ignore", ERROR], "every selected rule is ignored"),
        (["--quick", "--runtime"], "cannot go with --runtime"),
        (["--jobs", "0"], "at least 1"),
        (["--config", "nowhere.yaml"], "nowhere.yaml"),
        (["--also", "serif=a"], "did you mean 'sarif'?"),
        (["--also", "json=-"], "two reports would go to standard output"),
        (["--output", "no/folder/a"], "there is no folder"),
    ],
)
def test_bad_usage(built, tmp_path, options, expected):
    result = run(built["error"], *options, cwd=tmp_path)
    assert (result.code, result.out) == (2, "") and expected in result.err, result
    assert list(tmp_path.iterdir()) == []


def test_output_writes_the_file_and_prints_text(built, tmp_path):
    result = lint(built["error"], "--output", tmp_path / "a.json")
    assert result.code == 1 and f"error[{ERROR}]" in result.out
    assert (tmp_path / "a.json").read_text() == lint(built["error"], "-o", "/dev/stdout").out


def test_a_report_never_changes_what_is_checked(package, tmp_path):
    archive = package.conda(tmp_path / "out")
    before = archive.read_bytes()
    for target, output in [(archive.parent, archive), (package.root, package / "report.txt")]:
        assert run(target, "--output", output).code == 2
    assert archive.read_bytes() == before and not (package / "report.txt").exists()


def test_version_rules_and_explain():
    assert run("--version").out == f"recipe-lint {recipe_lint.__version__}\n"
    listed = [line.split()[:2] for line in run("rules").out.splitlines()]
    assert [WARNING, "warning"] in listed and listed == sorted(listed)
    explained = run("explain", "PJRT-Plugin-Missing").out
    assert "GetPjrtApi" in explained and "Fix (conda)" in explained
    unknown = run("explain", "pjrt-missing")
    assert unknown.code == 2 and "did you mean 'pjrt-plugin-missing'?" in unknown.err


def on_a_terminal(stream, *arguments, **variables):
    """What is shown where one of the two streams is a terminal."""
    ours, theirs = pty.openpty()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
    variables = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen([*COMMAND, *arguments], env=variables, **streams):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    return shown.decode()


def test_colour_only_on_a_terminal_that_wants_it(built):
    assert "\x1b[1;31merror" in on_a_terminal("stdout", built["error"])
    plain = on_a_terminal("stdout", built["error"], NO_COLOR="1")
    assert ERROR in plain and "\x1b" not in plain + run(built["error"]).out


def test_progress_only_on_a_terminal(built):
    arguments = built["error"], built["healthy"], "--jobs=2"
    assert "Checking 2 packages" in on_a_terminal("stderr", *arguments)
    assert run(*arguments).err == ""


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("expl", "explain"),
        ("explain rpath-l", WARNING),
        ("a.conda --fail", "--fail-on"),
        ("check --format sa", "sarif"),
        (f"a.conda --ignore {ERROR},rpath-l", f"{ERROR},{WARNING}"),
    ],
)
def test_completion_in_bash(words, expected, tmp_path):
    write(tmp_path / "recipe-lint", f'#!/bin/sh\nexec {" ".join(COMMAND)} "$@"', executable=True)
    row = next(
        row
        for row in (ROOT / "docs/configuration.md").read_text().split("\n")
        if "bash_source" in row
    )
    script = f"""{row.split("`")[1]}
        COMP_WORDS=(recipe-lint {words}); COMP_CWORD={len(words.split())}
        _recipe_lint_completion recipe-lint; echo "${{COMPREPLY[@]}}" """
    variables = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert (
        subprocess.check_output(["bash", "-c", script], env=variables).decode().strip() == expected
    )


def test_parallel_outputs_provide_for_each_other_and_keep_their_order(built, tmp_path):
    provider = CondaPackage(tmp_path / "provider", "provider")
    library(provider / "lib/libgomp.so.1")
    user = with_error(CondaPackage(tmp_path / "user", "user")).add("provider")
    for package in (provider, user):
        package.conda(tmp_path / "out/linux-64")
    targets = tmp_path / "out", built["error"], built["torn"]
    parallel = lint(*targets, "--jobs=3")
    assert parallel.out == lint(*targets, "--jobs=1").out
    outcomes = [report["outcomes"].get(ERROR) for report in parallel.reports]
    assert outcomes == ["passed", "passed", "failed", None]


def in_a_fresh_process(program):
    """Workers are not forked from a process with other threads, as pytest's may be."""
    start = "import os\nfrom recipe_lint.support.workers import map_in_processes\n"
    return subprocess.check_output([sys.executable, "-c", start + program], text=True).strip()


def test_workers_give_every_result():
    program = "print(sorted(map_in_processes(lambda item: item * 2, range(4), 2).items()))"
    assert in_a_fresh_process(program) == "[(0, 0), (1, 2), (2, 4), (3, 6)]"


@pytest.mark.parametrize(
    ("failure", "words"),
    [("1 / 0", "ZeroDivisionError"), ("os.kill(os.getpid(), 9)", "a worker process was killed")],
)
def test_the_failure_of_a_worker_reaches_the_caller_and_ends_the_others(failure, words):
    program = f"""
import multiprocessing, signal
try:
    map_in_processes(lambda item: {failure} if item else signal.pause(), range(2), 2)
except Exception as error:
    print(repr(error), multiprocessing.active_children())
"""
    output = in_a_fresh_process(program)
    assert words in output and output.endswith(" []")


def test_workers_end_with_a_parent_that_is_killed():
    """They hold its output open, so this returns only when they are gone."""
    work = "lambda item, parent=os.getpid(): os.kill(parent, 9) if item else signal.pause()"
    with pytest.raises(subprocess.CalledProcessError, match="SIGKILL"):
        in_a_fresh_process(f"import signal; map_in_processes({work}, range(2), 2)")


def test_without_processes_the_work_is_left_to_the_caller():
    program = "os.fork = lambda: os.close(-1); print(map_in_processes(str, range(2), 2))"
    assert in_a_fresh_process(program) == "{}"


def test_a_program_with_threads_is_not_forked():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(map_in_processes, str, [1, 2], 2).result() == {}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_every_worker(built, tmp_path, number):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [*COMMAND, *[built["error"]] * 200, "--jobs=2"],
        env={**os.environ, "TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while len(workers := children.read_text().split()) < 2:
            assert process.poll() is None
            time.sleep(0.005)
        for worker in workers:  # So that the work cannot be over before the signal.
            os.kill(int(worker), signal.SIGSTOP)
        os.killpg(process.pid, number)
        assert process.communicate() == ("", f"recipe-lint: error: stopped by {number.name}\n")
    assert process.returncode == 128 + number
    assert not any(Path("/proc", worker).exists() for worker in workers)
    assert list(scratch.iterdir()) == []


def test_python_gets_the_report_that_the_command_prints(built):
    targets = [built["error"], built["torn"]]
    report = recipe_lint.check(targets, ignore=[WARNING])
    assert render_json(report) == lint(*targets, "--ignore", WARNING).out
    assert report.exit_code == 2 and isinstance(report.findings[0], recipe_lint.Finding)


def test_python_has_every_option_that_is_not_about_output():
    about_output = {"verbose", "targets", "format_name", "output", "also", "recipe_dir"}
    assert {each.name for each in command.params} - about_output == set(Choices.__annotations__)


def test_python_raises_where_nothing_could_be_checked(built):
    for target, options in [(built["torn"], {}), ([], {}), (built["error"], {"fail_on": "note"})]:
        with pytest.raises(recipe_lint.CheckError):
            recipe_lint.check(target, **options)
    with pytest.raises(TypeError, match="did you mean 'gpu_arch'"):
        recipe_lint.check(built["error"], gpu_archs="sm_90")


def test_the_documented_program_and_keys(package, tmp_path):
    library(package / "lib/libkernels.so", gpu=["sm_90"])
    with_warning(package).conda(tmp_path / "build_artifacts")
    program = [sys.executable, "-c", example("reports", "import recipe_lint")]
    result = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout.startswith(f"warning {WARNING}"), result
    checked = lint(tmp_path / "build_artifacts")
    keys = [*json.loads(checked.out), *checked.report, *checked.findings[0]]
    page = (ROOT / "docs/reports.md").read_text()
    assert [key for key in [*keys, *Choices.__annotations__] if f"`{key}`" not in page] == []


def test_python_takes_none_and_paths(built):
    unset = dict.fromkeys(Choices.__annotations__)
    assert recipe_lint.check(built["error"], **unset) == recipe_lint.check(str(built["error"]))
    channel = write_channel(built["healthy"].parent / "channel", [])
    (report,) = recipe_lint.check(built["healthy"], solve=True, channels=channel).reports
    assert report.outcomes["dependencies-unsolvable"] == "passed"


def test_output_keeps_the_files_mode(built, tmp_path):
    (report := write(tmp_path / "report.json", "old")).chmod(0o600)
    assert lint(built["healthy"], "-o", report).code == 0
    assert (report.stat().st_mode & 0o777, json.loads(report.read_text())["schema"]) == (0o600, 1)


@pytest.mark.parametrize("module", ["click", "yaml", "rattler"])
def test_ctrl_c_while_a_module_is_imported(built, tmp_path, module):
    write(tmp_path / f"{module}.py", "import os, time\nos.kill(os.getpid(), 2)\ntime.sleep(60)\n")
    assert run(built["healthy"], env={"PYTHONPATH": tmp_path}).code == 130
