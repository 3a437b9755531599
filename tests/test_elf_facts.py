"""What is read from real ELF files, held against what built them and against readelf."""

import re
import subprocess

import pytest

from fixtures.compiler import compile_c, library
from fixtures.elf_edits import without_section_headers
from fixtures.packages import write
from fixtures.published import environment
from recipe_lint.binaries.disk_tree import read_binary
from recipe_lint.frameworks.jax.stubs import scan_stubs
from recipe_lint.model.binary import Damage, ElfRequest, SymbolQuery
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.errors import CheckError
from recipe_lint.vendors.nvidia.archs import CudaArch, scan_fat_binaries

ARM = "aarch64-linux-gnu-gcc"
STUBS = {"cudart": "12", "cufft": "", "cublasLt": "12", "cupti": "11.8"}
EVERYTHING = ElfRequest(scanners=(scan_fat_binaries, scan_stubs))


def facts_of(path, request=EVERYTHING):
    return read_binary(str(path), request)


def readelf(path, *options):
    return subprocess.check_output(["readelf", "-W", *options, path], text=True)


def assert_agrees_with_readelf(facts, path):
    dynamic = readelf(path, "-d")
    assert list(facts.needed) == re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert facts.soname == next(iter(re.findall(r"\(SONAME\).*\[(.*)\]", dynamic)), None)
    assert ":".join(facts.run_paths) == "".join(re.findall(r"PATH\).*\[(.*)\]", dynamic))
    rows = re.findall(
        r"(GLOBAL|WEAK|UNIQUE) +\w+ +(?:\[.*\] +)?(\w+) (\S+)", readelf(path, "--dyn-syms")
    )
    strong = {name for binding, section, name in rows if (binding, section) == ("GLOBAL", "UND")}
    assert set(map(str, facts.symbols.imports)) == strong
    versions = facts.symbols.defined_versions
    defined = {name.replace("@@", "@") for _, section, name in rows if section != "UND"}
    ours = facts.symbols.plain | {name for name in facts.symbols.versioned if "@" in name}
    assert ours - {f"{name}@{name}" for name in versions} == defined - versions


@pytest.mark.parametrize(
    ("cc", "flags", "machine"),
    [
        ("gcc", [], "x86_64"),
        ("clang", ["-Wl,--hash-style=sysv"], "x86_64"),
        ("gcc", ["-m32"], "i686"),
        (ARM, [], "aarch64"),
        (ARM, ["-mbig-endian"], "aarch64"),
    ],
)
def test_dynamic_facts_with_and_without_section_headers(tmp_path, cc, flags, machine):
    options = {"cc": cc, "flags": ["-nostdlib", *flags]}
    base = library(tmp_path / "libbase.so.1", "int f(){}", versions="B_2 { f; };", **options)
    source = """int f(), g(); __attribute__((weak)) int maybe();
        int old() { return f() + g() + maybe(); } int plain, fresh;
        __asm__(".symver old, fresh_too@V_1");"""
    path = library(
        tmp_path / "liba.so.2",
        source,
        links=[base],
        runpath="$ORIGIN:/opt/é",
        versions="V_1 { old; fresh_too; }; V_2 { fresh; } V_1;",
        gpu=["sm_90"],
        **options,
    )
    bare = without_section_headers(write(tmp_path / "bare.so", path.read_bytes()))
    for facts in map(facts_of, (path, bare)):
        assert (facts.machine, facts.kind, facts.rpath) == (machine, "library", ())
        assert set(map(str, facts.symbols.imports)) == {"f@B_2", "g"}
        assert facts.symbols.needed_versions == (("libbase.so.1", "B_2"),)
        assert facts.has_gpu_code and facts.gpu_archs == {CudaArch(90)}
        assert_agrees_with_readelf(facts, path)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_stubs_give_the_name_that_is_asked_for(tmp_path, cc):
    path = library(tmp_path / "liba.so", stubs=STUBS, cc=cc)
    assert dict(facts_of(path).stubs) == STUBS and not facts_of(path).stripped


def test_stubs_are_found_where_their_suffix_is_unreadable(tmp_path):
    stripped = library(tmp_path / "stripped.so", stubs=STUBS, flags=["-s"])
    bare = without_section_headers(write(tmp_path / "bare.so", stripped.read_bytes()))
    for path in (stripped, bare, library(tmp_path / "arm.so", stubs=STUBS, cc=ARM)):
        assert dict(facts_of(path).stubs) == dict.fromkeys(STUBS)
    assert facts_of(stripped).stripped


def test_gpu_architectures_and_their_variants(tmp_path):
    names = {"sm_75", "sm_90", "sm_90a", "sm_100f", "compute_100f", "compute_120"}
    assert set(map(str, facts_of(library(tmp_path / "a.so", gpu=names)).gpu_archs)) == names
    assert not facts_of(library(tmp_path / "b.so")).has_gpu_code


@pytest.mark.parametrize(
    ("arch", "gpus"),
    [
        ("sm_80", [80, 86]),
        ("sm_86", [86]),
        ("sm_100a", [100]),
        ("sm_100f", [100, 103]),
        ("compute_90", [90, 100, 103, 120]),
        ("compute_90a", [90]),
        ("compute_100f", [100, 103]),
    ],
)
def test_where_gpu_code_runs(arch, gpus):
    code = CudaArch.parse(arch)
    assert [n for n in (75, 80, 86, 90, 100, 103, 120) if code.runs_on(CudaArch(n))] == gpus


def test_kinds_and_stack_flags(tmp_path):
    program = facts_of(compile_c(tmp_path / "a", "int main(){}", program=True, rpath="/a:/b"))
    assert (program.kind, program.rpath, program.runpath) == ("executable", ("/a", "/b"), None)
    assert program.interpreter in readelf(tmp_path / "a", "-l") and not program.executable_stack
    path = library(tmp_path / "b.so", flags=["-g", "-zexecstack"])
    assert facts_of(path).executable_stack
    subprocess.run(["objcopy", "--only-keep-debug", path], check=True)
    assert "debug information" in facts_of(path).reason
    assert facts_of(path.rename(tmp_path / "b.debug")).kind == "other"


def test_local_symbols_and_library_names(tmp_path):
    source = """__attribute__((used)) static int FLAGS_local; extern int FLAGS_other;
        const char *f() { return FLAGS_other ? "libpart.so.9" : "cannot open libprose.so here"; }"""
    path = library(tmp_path / "a.so", source, links=["libflags.so"])
    queries = (SymbolQuery("FLAGS_", "libflags*"), SymbolQuery("f", "libunrelated*"))
    facts = facts_of(path, ElfRequest(symbols=queries))
    assert facts.found_symbols == {"FLAGS_": {"FLAGS_local"}}
    assert facts.library_names == {"libpart.so.9"}


def test_a_library_cut_anywhere_is_damaged(tmp_path):
    content = library(tmp_path / "whole.so").read_bytes()
    for size in [*range(70), *range(70, len(content), 211), len(content) - 1]:
        assert isinstance(facts_of(write(tmp_path / "cut.so", content[:size])), Damage), size


def test_a_linker_script_is_not_damage(tmp_path):
    assert facts_of(write(tmp_path / "liba.so", "INPUT(liba.so.1)")) is None


def test_files_share_an_allowance(tmp_path):
    path, allowance = str(library(tmp_path / "a.so")), Allowance()
    before = allowance.left
    read_binary(path, EVERYTHING, allowance)
    allowance.left = (before - allowance.left) * 3 // 2
    assert read_binary(path, EVERYTHING, allowance).soname == "a.so"
    with pytest.raises(CheckError, match="limit"):
        read_binary(path, EVERYTHING, allowance)


@pytest.mark.real
def test_published_libraries_agree_with_readelf():
    libraries = [p for p in environment("conda-cpu").glob("lib/lib*.so.*") if not p.is_symlink()]
    assert len(libraries) > 50
    for path in libraries:
        assert_agrees_with_readelf(facts_of(path, ElfRequest(contents=False)), path)
