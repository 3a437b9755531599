"""`recipe-lint graph` as a tree, DOT and JSON."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from fixtures import small_jax
from fixtures.cli import lint, run
from fixtures.compiler import compile_c, library
from fixtures.packages import SITE, CondaPackage, write
from fixtures.programs import need

HOSTILE = 'lib<b>"&amp;\\N\x1b[31m\n::error::##[x].so'


def graph(*arguments):
    result = lint("graph", *arguments)
    assert result.code == 0, result
    return json.loads(result.out)


def states(picture):
    return {n["name"]: n["state"] for n in picture["nodes"] if n["state"] != "found"}


def marked(picture):
    names = {node["id"]: node["name"] for node in picture["nodes"]}
    edges = (edge for edge in picture["edges"] if edge["marked"])
    return {(names[edge["source"]], edge["kind"], names[edge["target"]]) for edge in edges}


def test_a_healthy_package_has_no_fault(jaxlib):
    picture = graph(jaxlib.conda())
    assert states(picture) == {"libnvshmem_host.so.3": "optional"}
    assert not marked(picture)
    assert {edge["kind"] for edge in picture["edges"]} == {"needed", "dlopen", "exec"}
    groups = {node["name"]: node["group"] for node in picture["nodes"]}
    assert groups["_solver.so"] == "jaxlib 0.9.2"
    assert groups["libcusolver.so"] == "libcusolver-dev"
    assert groups["libc.so.6"] == groups["libcuda.so.1"] == "base system"


def test_what_the_rules_miss_is_missing_and_the_way_is_marked(jaxlib):
    picture = graph(jaxlib.drop("libcusolver-dev", "cuda-nvcc-tools").extracted())
    missing = {name for name, state in states(picture).items() if state == "missing"}
    assert missing == {"libcusolver.so", "ptxas", "libdevice"}
    assert marked(picture) == {
        ("_solver.so", "dlopen", "libcusolver.so"),
        ("_versions.so", "dlopen", "libcusolver.so"),
        ("xla_cuda_plugin.so", "exec", "ptxas"),
        ("xla_cuda_plugin.so", "exec", "libdevice"),
    }


def test_what_the_rules_cannot_judge_is_not_drawn_as_missing(package):
    library(package / "lib/libdemo.so", links=["libunheard.so.1"], runpath="$ORIGIN")
    picture = graph(package.extracted())
    assert states(picture) == {"libunheard.so.1": "unchecked"}
    assert not marked(picture)


def test_a_warning_is_not_drawn_as_missing(jaxlib):
    assert states(graph(jaxlib.drop("nccl").extracted()))["libnccl.so"] == "doubtful"


def test_an_ignored_rule_leaves_its_library_unchecked(jaxlib):
    picture = graph(jaxlib.drop("libcusolver-dev").extracted(), "--ignore", "cuda-library-missing")
    assert states(picture)["libcusolver.so"] == "unchecked"


def test_a_fault_in_a_dependency_is_marked_all_the_way(prefix):
    (prefix / "lib/libcudnn_ops.so.9").unlink()
    assert marked(graph(prefix)) == {
        ("xla_cuda_plugin.so", "dlopen", "libcudnn.so"),
        ("libcudnn.so", "dlopen", "libcudnn_ops.so.9"),
    }
    why = run("graph", prefix, "--why", "cudnn_ops").out.splitlines()
    assert "MISSING" in why[0]
    assert why[1:] == [
        "1 chain:",
        f"  {SITE}/{small_jax.PLUGIN} -> opens libcudnn.so -> opens libcudnn_ops.so.9",
    ]


def test_a_damaged_library_is_faulty(prefix):
    write(prefix / "lib/libcufft.so.11", "not a library")
    assert states(graph(prefix))["libcufft.so"] == "faulty"


def test_the_tree_starts_and_ends_with_the_fault(jaxlib):
    target = jaxlib.drop("libcusolver-dev").extracted()
    lines = run("graph", target).out.splitlines()
    assert lines[2].endswith("_solver.so")
    assert "opens libcusolver.so  [MISSING: add libcusolver-dev" in lines[3]
    assert "add libcusolver-dev" in lines[-1]
    assert not any("libc.so.6" in line for line in lines)
    assert "links libc.so.6" in run("graph", target, "--all").out


def test_the_tree_counts_siblings_and_survives_a_cycle(package, tmp_path):
    parts = CondaPackage(tmp_path / "parts", "parts")
    names = [f"libpart{number}.so" for number in range(4)]
    for name in names:
        library(parts / "lib" / name)
    library(package / "lib/liba.so", links=["libb.so", *names], runpath="$ORIGIN")
    library(package / "lib/libb.so", links=["liba.so"], runpath="$ORIGIN")
    parts.conda(tmp_path / "out")
    package.add("parts <2").conda(tmp_path / "out")
    assert run("graph", tmp_path / "out", "--package", "demo").out.splitlines()[2:6] == [
        "lib/liba.so",
        "|-- links libb.so",
        "|   `-- links liba.so  (see above)",
        "`-- links 4 libraries of parts 1.0",
    ]
    refused = run("graph", tmp_path / "out")
    assert refused.code == 2 and "--package NAME" in refused.err


def test_why_narrows_the_other_formats(venv):
    picture = graph(venv, "--why", "libcusolver.so")
    names = {node["name"] for node in picture["nodes"]}
    assert names == {"_solver.so", "_versions.so", "libcusolver.so.11"}


def svg_texts(dot):
    command = [need("dot"), "-Tsvg"]
    svg = subprocess.run(command, input=dot, capture_output=True, text=True, check=True)
    assert not svg.stderr
    return [each.text for each in ElementTree.fromstring(svg.stdout).iterfind(".//{*}text")]


def test_graphviz_draws_the_dot(jaxlib):
    dot = run("graph", jaxlib.drop("libcusolver-dev").extracted(), "--format", "dot").out
    texts = svg_texts(dot)
    assert texts[texts.index("libcusolver.so") + 1] == "missing"
    assert "jaxlib 0.9.2" in texts and "libc.so.6" not in texts
    assert dot.count('style=dashed, color="#c81e1e"') == 2


def test_names_stay_text(package):
    compile_c(package / "lib" / HOSTILE)
    target = package.extracted()
    tree, dot = (run("graph", target, "--format", name).out for name in ("tree", "dot"))
    for text in (tree, dot):
        assert not any(each in text for each in ("\x1b", "\n::error", "##["))
    assert 'lib<b>"&amp;\\N\\x1b[31m\\n::error::#\\x23[x].so' in svg_texts(dot)
    assert HOSTILE in [node["name"] for node in graph(target)["nodes"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["jaxlib", "--why", "libcusolvr.so"], "libcusolver.so"),
        (["jaxlib", "-o", "jaxlib/graph.html"], "inside what is being checked"),
        (["demo"], "no binary"),
        (["absent"], "no such file"),
    ],
)
def test_bad_input(jaxlib, package, tmp_path, arguments, cause):
    package.extracted()
    result = run("graph", *arguments, cwd=tmp_path)
    assert (result.code, result.out) == (2, "") and cause in result.err
