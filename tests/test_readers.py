"""Targets are recognised by their content, and bad ones are refused by their cause."""

import bz2
import json
import os
import tarfile

import pytest

from fixtures import raw_archives as raw
from fixtures.cli import lint, run
from fixtures.elf_edits import crafted
from fixtures.packages import CondaPackage, Wheel, write
from fixtures.published import corpus_archive
from recipe_lint.ecosystems.conda.archive import read_info_of
from recipe_lint.ecosystems.conda.metadata import conda_package
from recipe_lint.support import limits


def _cut(path, destination):
    write(destination, path.read_bytes()[: path.stat().st_size * 2 // 3])


BAD_INPUT = {
    "empty.conda": ("the file is empty", lambda path, _: write(path)),
    "cut.conda": ("truncated", lambda path, package: _cut(package.conda(), path)),
    "cut.tar.bz2": ("truncated", lambda path, package: _cut(package.tar_bz2(), path)),
    "page.conda": ("HTML", lambda path, _: write(path, "\n<!DOCTYPE html><h1>404</h1>")),
    "meta.yaml": ("a recipe", lambda path, _: write(path, "package:\n  name: jaxlib\n")),
    "folder": ("the folder is empty", lambda path, _: path.mkdir()),
    "missing.conda": ("no such file", lambda path, _: None),
    "pipe.conda": ("not a regular file", lambda path, _: os.mkfifo(path)),
    "other.zip": ("neither", lambda path, _: write(path, raw.zipped({"a": b""}))),
    "other.tar.bz2": (
        "no info/index.json",
        lambda path, _: write(path, bz2.compress(raw.member("a") + raw.END)),
    ),
}


@pytest.mark.parametrize("name", BAD_INPUT)
def test_bad_input(name, package, tmp_path):
    words, make = BAD_INPUT[name]
    write(package / "lib/liba.so", crafted())
    make(tmp_path / name, package)
    (scratch := tmp_path / "scratch").mkdir()
    result = run(name, cwd=tmp_path, env={"TMPDIR": scratch})
    assert result.code == 2 and f"{name}: " in result.err and words in result.err, result
    assert not any(scratch.iterdir())


def test_the_name_does_not_matter(jaxlib, tmp_path):
    jaxlib.drop("libcusolver-dev")
    names = {
        "pkg [é] (1).CONDA": jaxlib.conda(),
        "bz2.conda": jaxlib.tar_bz2(),
        "conda.tar.bz2": jaxlib.conda(),
        "download": jaxlib.tar_bz2(),
    }
    for name, path in names.items():
        write(tmp_path / name, path.read_bytes())
    result = lint(jaxlib.conda(), *names, cwd=tmp_path)
    usual, *renamed = result.reports
    assert result.code == 1 and [report["target"] for report in renamed] == list(names)
    assert all(report["findings"] == usual["findings"] for report in renamed)


def test_a_build_folder(tmp_path):
    def make(name):
        return CondaPackage(tmp_path / "parts" / name, name)

    output = tmp_path / "output"
    expected = [make("a").conda(output / "linux-64"), make("b").tar_bz2(output / "noarch")]
    make("scratch").conda(output / "src_cache")
    write(output / "linux-64/repodata.json.bz2", bz2.compress(b"{}"))
    write(output / "index.html", "<html>")
    result = lint(output)
    assert result.code == 0 and [each["target"] for each in result.reports] == [*map(str, expected)]

    write(output / "linux-64/failed.conda")
    result = lint(output)
    assert result.code == 2 and len(result.reports) == 3 and "failed.conda" in result.err


@pytest.mark.parametrize("dialect", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_long_names_and_links_in_each_tar_dialect(dialect, tmp_path):
    name = "lib/" + "é" * 100 + "/" + "x" * 150 + ".so"
    members = [
        tarfile.TarInfo.create_pax_global_header({"comment": "as git archive writes"}),
        raw.member(f"./{name}", b"\0junk", dialect, pax_headers={"size": "5", "mtime": "1.5"}),
        raw.member("lib/libb.so", format=dialect, type=tarfile.LNKTYPE, linkname=name),
    ]
    archive = raw.conda([*members, raw.END], raw.info([name, "lib/libb.so"]))
    result = lint(write(tmp_path / "a.conda", archive))
    assert {finding["file"] for finding in result.findings} == {name, "lib/libb.so"}
    assert result.warnings == []


def test_an_old_package_with_its_metadata_last_and_in_several_streams(tmp_path):
    index = {"name": "old", "version": "1", "build": "0", "platform": "linux", "arch": "x86_64"}
    members = [
        raw.member("lib/liba.so", crafted()),
        raw.member("info/files", b"lib/liba.so\n"),
        raw.member("info/index.json", json.dumps(index).encode()),
    ]
    path = write(tmp_path / "old.tar.bz2", b"".join(map(bz2.compress, [*members, raw.END])))
    lint(path).assert_clean("metadata-mismatch", "wrong-architecture")
    assert list(read_info_of(path).package().files) == ["/prefix/lib/liba.so"]


def test_a_wheel_with_a_large_record(tmp_path):
    wheel = Wheel(tmp_path / "demo", "demo")
    write(wheel / "demo/a.so", crafted())
    wheel.pack(tmp_path)
    files = {str(p.relative_to(wheel.root)): p.read_bytes() for p in wheel.root.glob("*/*")}
    record = "demo-1.0.dist-info/RECORD"
    files[record] += (b"demo/a.so," + b"0" * 1000 + b",\n") * (limits.TEXT_BYTES // 1000)
    lint(write(tmp_path / "large.whl", raw.wheel(files))).assert_clean("metadata-mismatch")


@pytest.mark.parametrize(
    ("spec", "parts"),
    [
        ("libcufft", ("libcufft", "", "")),
        ("cuda-version >=12.9,<13", ("cuda-version", ">=12.9,<13", "")),
        ("cudnn>= 9.1 , < 10", ("cudnn", ">=9.1,<10", "")),
        ("python_abi 3.11.* *_cp311", ("python-abi", "3.11.*", "*_cp311")),
        ("conda-forge::jaxlib=0.9.2=cuda*", ("jaxlib", "==0.9.2", "cuda*")),
        ("nccl[version='>=2', build=\"h*\"]", ("nccl", ">=2", "h*")),
    ],
)
def test_dependency_specs(spec, parts):
    (need,) = conda_package(raw.INDEX | {"depends": [spec]}, {}, "index.json").depends
    assert (need.name, need.range.text, need.build) == parts


@pytest.mark.real
@pytest.mark.parametrize(
    ("start", "recipe", "cuda"),
    [("jaxlib-0.4.25-cuda", "meta.yaml", "12.0"), ("jaxlib-0.10.2-cuda", "recipe.yaml", "12.9")],
    ids=["conda-build", "rattler-build"],
)
def test_the_metadata_of_each_builder(start, recipe, cuda):
    package = read_info_of(corpus_archive(start)).package()
    assert package.variant["cuda_compiler_version"] == cuda
    assert package.recipe.name == "jaxlib"
    assert {line.file for line in package.recipe.lines} >= {recipe, "build.sh"}
    assert package.glibc_floor and package.platform == ("linux", "x86_64")
    assert any(path.endswith(".so") and file.size for path, file in package.files.items())


def test_a_python_given_in_place_of_its_environment(venv):
    assert "its environment's folder" in lint(venv / "bin/python").report["error"]
