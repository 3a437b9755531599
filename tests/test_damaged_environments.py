"""Installed environments with broken links, odd files and damaged records, and --root."""

import json
import os
import shutil

import pytest

from fixtures.cli import lint, run
from fixtures.compiler import extension
from fixtures.packages import SITE, link, write
from fixtures.surroundings import unprivileged

OWN = f"{SITE}/jax_cuda12_plugin/_solver.so"
DEPENDENCY = "lib/libcufft.so.11"


def _replacing(make):
    def replace(path):
        path.unlink()
        make(path)

    return replace


DAMAGE = {
    "dangling link": lambda path: link(path, "gone"),
    "link loop": lambda path: link(path, link(path.with_name("back"), path.name).name),
    "unreadable": lambda path: path.chmod(0),
    "FIFO": _replacing(os.mkfifo),
    "folder": _replacing(os.mkdir),
}


def lint_as_user(*arguments):
    return lint(*arguments, preexec_fn=unprivileged)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_library_is_an_error_that_names_it(prefix, damage):
    for path in (OWN, DEPENDENCY):
        DAMAGE[damage](prefix / path)
    result = lint_as_user(prefix)
    messages = " ".join(f["message"] for f in result.findings if f["severity"] == "error")
    assert result.code == 1 and "_solver.so" in messages and "libcufft.so" in messages, result


RECORD_DAMAGE = {
    **DAMAGE,
    "empty": write,
    "cut": lambda path: write(path, path.read_bytes()[:50]),
    "wrong type": lambda path: write(path, json.dumps(json.loads(path.read_text()) | {"files": 1})),
}


def test_a_damaged_record_is_named(prefix, tmp_path):
    for name, damage in RECORD_DAMAGE.items():
        copy = shutil.copytree(prefix, tmp_path / name, symlinks=True)
        damage(next(copy.glob("conda-meta/nccl-*.json")))
    result = lint_as_user(*(tmp_path / name for name in RECORD_DAMAGE))
    assert result.code == 2 and len(result.reports) == len(RECORD_DAMAGE)
    assert all("conda-meta/nccl-" in report["error"] for report in result.reports), result


def test_damaged_python_metadata_is_named(venv, tmp_path):
    damages = {**DAMAGE, "closed folder": lambda path: path.parent.chmod(0)}
    for name, damage in damages.items():
        copy = shutil.copytree(venv, tmp_path / name, symlinks=True)
        damage(next(copy.glob(f"{SITE}/jax_cuda12_pjrt-*/METADATA")))
    result = lint_as_user(*(tmp_path / name for name in damages))
    assert all("jax_cuda12_pjrt" in (report.get("error") or "") for report in result.reports), (
        result
    )


def test_an_unreadable_folder_is_no_pass(prefix):
    (prefix / OWN).parent.chmod(0)
    result = lint_as_user(prefix)
    assert result.code == 1 and "unreadable" in result.out


def test_odd_files_in_an_extracted_package(jaxlib):
    jaxlib.extracted()
    DAMAGE["unreadable"](jaxlib / OWN)
    assert "unreadable" in lint_as_user(jaxlib.root).finding("binary-corrupt")["message"]
    DAMAGE["FIFO"](jaxlib / OWN)
    result = run(jaxlib.root)
    assert result.code == 2 and "_solver.so is unreadable, or a device" in result.err


@pytest.fixture
def image(prefix, tmp_path):
    """An image with the environment at /opt/env. `prefix` stays as a healthy decoy outside it."""
    shutil.copytree(prefix, tmp_path / "image/opt/env", symlinks=True)
    return tmp_path / "image"


def test_absolute_links_and_run_paths_are_looked_up_under_the_root(image):
    env = image / "opt/env"
    link(env / "lib/libcusolver.so", "/opt/env/lib/libcusolver.so.11")
    link(env / "lib/libcufft.so", "../" * 30 + "opt/env/lib/libcufft.so.11")
    extension(env / OWN, links=["libcusolver.so.11"], runpath="/opt/env/lib")
    lint("/opt/env", "--root", image).assert_clean("cuda-library-missing", "library-missing")


@pytest.mark.parametrize("climb", ["", "../" * 30], ids=["absolute", "relative"])
def test_no_link_or_run_path_leaves_the_root(image, prefix, climb):
    env = image / "opt/env"
    link(env / DEPENDENCY, f"{climb}{prefix / DEPENDENCY}")
    run_path = f"$ORIGIN/{climb}{prefix}/lib" if climb else f"{prefix}/lib"
    extension(env / OWN, links=["libcusolver.so.11"], runpath=run_path)
    result = lint("/opt/env", "--root", image)
    messages = " ".join(f["message"] for f in result.findings if f["severity"] == "error")
    assert "libcufft.so" in messages and "libcusolver.so.11" in messages, result


def test_what_lies_outside_the_root_does_not_change_the_report(image, prefix):
    folder = f"{SITE}/jax_cuda12_plugin"
    shutil.rmtree(image / "opt/env" / folder)
    link(image / "opt/env" / folder, prefix / folder)
    with_decoy = lint("/opt/env", "--root", image)
    shutil.rmtree(prefix)
    assert with_decoy.code == 1 and with_decoy.out == lint("/opt/env", "--root", image).out
