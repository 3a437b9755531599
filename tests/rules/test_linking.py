"""library-missing, dependency-undeclared, symbol-missing and library-shadowed."""

import json

import pytest

from fixtures.cli import lint, run
from fixtures.compiler import compile_c, extension, library
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, write

BOTH = "int old_call(void) { return 1; } int new_call(void) { return 2; }"
OLD = "int old_call(void) { return 1; }"
USER = "int old_call(void), new_call(void); int use(void) { return old_call() + new_call(); }"
VERSIONS = "V1 { global: old_call; }; V2 { global: new_call; } V1;"


@pytest.fixture
def install(package, tmp_path):
    """Installs `demo`, whose library links the one in its dependency `dep`."""

    def install(versions=None, depends=("dep <2",), **options):
        dep = CondaPackage(tmp_path / "dep", "dep")
        built = library(dep / "lib/libdep.so.1", BOTH, versions=versions)
        library(package / "lib/libdemo.so", USER, links=[built], **{"rpath": "$ORIGIN", **options})
        dep.install(tmp_path / "env")
        return package.add(*depends).install(tmp_path / "env")

    return install


def check(prefix):
    return lint(prefix, "--package", "demo")


def test_healthy(install):
    rules = "library-missing", "dependency-undeclared", "symbol-missing", "library-shadowed"
    check(install(VERSIONS)).assert_clean(*rules)


def test_an_environment_without_a_known_package(install):
    prefix = install()
    result = run(prefix)
    assert result.code == 2
    assert "--package" in result.err
    assert "did you mean 'demo'" in run(prefix, "--package", "demos").err


def test_linked_library_removed(install):
    prefix = install()
    (prefix / "lib/libdep.so.1").unlink()
    result = check(prefix)
    assert result.errors == ["library-missing"]
    assert "libdep.so.1" in result.finding("library-missing")["message"]


def test_installed_but_out_of_reach(install):
    finding = check(install(rpath=None, runpath="$ORIGIN/private")).finding("library-missing")
    assert "cannot reach" in finding["message"]
    assert "searched lib/private (DT_RUNPATH of libdemo.so)" in finding["evidence"]


def test_library_that_counts_on_a_conda_programs_run_path(install):
    result = check(install(rpath=None))
    assert (result.code, result.warnings) == (0, ["library-missing"])


def test_library_that_inherits_its_own_programs_run_path(package):
    inner = library(package / "lib/private/libinner.so")
    outer = library(package / "lib/private/libouter.so", links=[inner])
    options = {"source": "int main(void) { return 0; }", "links": [outer], "program": True}
    compile_c(package / "bin/demo", rpath="$ORIGIN/../lib/private", **options)
    lint(package.conda()).assert_clean("library-missing")
    compile_c(package / "bin/demo", runpath="$ORIGIN/../lib/private", **options)
    assert "libinner.so" in lint(package.conda()).finding("library-missing")["message"]


def test_run_path_that_the_installer_rewrites(package):
    inner = library(package / "lib/private/libinner.so")
    library(package / "lib/libdemo.so", links=[inner], runpath="/build/host_env/lib/private")
    assert lint(package.conda()).errors == ["library-missing"]
    package.placeholders["lib/libdemo.so"] = "/build/host_env"
    lint(package.conda()).assert_clean("library-missing", "rpath-leak")


def test_archive_is_judged_by_the_provider_table(package):
    library(package / "lib/libdemo.so", links=["libz.so.1", "libmystery.so.3"], rpath="$ORIGIN")
    result = lint(package.conda())
    assert result.finding("library-missing")["fix"].startswith("add zlib to requirements.host")
    assert "libmystery.so.3" in result.unchecked("library-missing")
    lint(package.add("libzlib <2").conda()).assert_clean()


def test_own_library_left_out_of_the_archive(jaxlib):
    (jaxlib / SITE / "jaxlib/libjax_common.so").unlink()
    assert (
        "missing from jaxlib itself" in lint(jaxlib.conda()).finding("library-missing")["message"]
    )


def test_undeclared_dependency(install):
    result = check(install(depends=()))
    assert result.errors == ["dependency-undeclared"]
    finding = result.finding("dependency-undeclared")
    assert finding["fix"].startswith("run `conda install dep`")
    assert "its packager would add dep to requirements.run" in finding["evidence"]


def test_indirect_dependency_is_declared(install, tmp_path):
    prefix = install(depends=["middle <2"])
    CondaPackage(tmp_path / "middle", "middle", depends=["dep <2"]).install(prefix)
    check(prefix).assert_clean("dependency-undeclared")


def test_constrained_dependency_is_optional(install, package):
    package.index["constrains"] = ["dep >=1"]
    check(install(depends=())).assert_clean("dependency-undeclared")


def test_file_on_disk_that_no_record_lists(install):
    prefix = install()
    record = prefix / "conda-meta/dep-1.0-h0_0.json"
    write(record, json.dumps(json.loads(record.read_text()) | {"files": [], "paths_data": None}))
    assert "no package owns" in check(prefix).finding("dependency-undeclared")["message"]


@pytest.mark.parametrize(
    ("requires", "warnings"), [([], ["dependency-undeclared"]), (["Dep<2"], [])]
)
def test_undeclared_wheel_is_a_warning(tmp_path, requires, warnings):
    dep, demo = Wheel(tmp_path / "dep", "dep"), Wheel(tmp_path / "demo", "demo", requires=requires)
    extension(
        demo / "demo/_core.so", links=[library(dep / "dep/libdep.so")], rpath="$ORIGIN/../dep"
    )
    result = check(demo.install(dep.install(empty_venv(tmp_path / "venv"))))
    assert (result.code, result.warnings) == (0, warnings)


@pytest.mark.parametrize(
    ("built_with", "installed", "named"),
    [
        (None, None, "new_call"),
        (VERSIONS, "V1 { global: old_call; };", "V2"),
        # The soname and the version node both match, as with an old nvJitLink.
        (VERSIONS, "V1 { global: old_call; }; V2 {} V1;", "new_call@V2"),
    ],
)
def test_older_library_with_the_same_soname(install, built_with, installed, named):
    prefix = install(built_with)
    library(prefix / "lib/libdep.so.1", OLD, versions=installed)
    result = check(prefix)
    assert result.errors == ["symbol-missing"]
    assert all(
        word in result.finding("symbol-missing")["message"] for word in (named, "libdep.so.1")
    )


def test_a_library_that_lost_versioned_and_plain_symbols_is_one_finding(package, tmp_path):
    both = "int dep_plain(void) { return 1; } int dep_new(void) { return 2; }"
    versions = "DEP_2 { global: dep_new; };"
    built = library(package / "lib/libdep.so.1", both, versions=versions)
    user = "int dep_plain(void), dep_new(void); int use(void) { return dep_plain() + dep_new(); }"
    library(package / "lib/libdemo.so", user, links=[built], rpath="$ORIGIN")
    library(built, "int dep_old(void) { return 0; }", versions="DEP_1 { global: *; };")
    (finding,) = check(package.install(tmp_path / "env")).findings
    assert "DEP_2" in finding["message"] and "dep_plain" in finding["evidence"][0]


def test_the_fix_names_a_declared_dependency_that_is_not_installed(install):
    prefix = install()
    for path in (prefix / "lib/libdep.so.1", *prefix.glob("conda-meta/dep-*.json")):
        path.unlink()
    assert check(prefix).finding("library-missing")["fix"] == "run `conda install dep`"


def test_weak_symbol_may_stay_undefined(package, tmp_path):
    source = "__attribute__((weak)) int maybe(void); int use(void) { return maybe ? maybe() : 0; }"
    library(package / "lib/libdemo.so", source)
    check(package.install(tmp_path / "env")).assert_clean("symbol-missing")


def test_library_that_leaves_symbols_open_on_purpose(package, tmp_path):
    library(package / "lib/libblacs.so", "int MPI_Abort(void); int f(void) { return MPI_Abort(); }")
    result = check(package.install(tmp_path / "env"))
    result.assert_clean()
    assert "MPI_Abort" in result.unchecked("symbol-missing")


def test_plugin_takes_symbols_from_its_program(package, tmp_path):
    helper = library(package / "lib/libhelper.so")
    library(package / "lib/plugin.so", USER, links=[helper], rpath="$ORIGIN")
    assert check(package.install(tmp_path / "alone")).warnings == ["symbol-missing"]
    source = BOTH + " int main(void) { return 0; }"
    compile_c(package / "bin/host", source, program=True, flags=["-rdynamic"])
    check(package.install(tmp_path / "env")).assert_clean()


@pytest.mark.parametrize(("holder", "errors"), [("mpi", []), ("dep", ["symbol-missing"])])
def test_underlinked_library_takes_symbols_from_a_dependency(package, tmp_path, holder, errors):
    """Unless the symbol only moved within the package that it was linked with."""
    packages = {name: CondaPackage(tmp_path / name, name) for name in ("dep", "mpi")}
    linked = library(packages["dep"] / "lib/libdep.so.1", OLD)
    library(packages[holder] / "lib/libother.so.1", "int new_call(void) { return 2; }")
    library(package.add("dep", "mpi") / "lib/libdemo.so", USER, links=[linked], rpath="$ORIGIN")
    for each in (*packages.values(), package):
        prefix = each.install(tmp_path / "env")
    assert check(prefix).errors == errors


@pytest.mark.parametrize(("depends", "errors"), [("mpi", []), ("libzlib", ["symbol-missing"])])
def test_in_an_archive_an_unknown_dependency_may_have_the_symbol(package, depends, errors):
    helper = library(package / "lib/libhelper.so", OLD)
    library(package.add(depends) / "lib/libdemo.so", USER, links=[helper], rpath="$ORIGIN")
    assert lint(package.conda()).errors == errors


@pytest.mark.parametrize("count", [1, 19, 20, 200])
@pytest.mark.parametrize(
    ("soname", "entry", "errors"),
    [
        (None, "Pg_magic_func", []),
        (None, "start", ["symbol-missing"]),
        ("libdemo.so", "Pg_magic_func", ["symbol-missing"]),
    ],
)
def test_a_plugin_is_known_by_its_entry_point_and_not_by_how_much_it_lacks(
    package, tmp_path, soname, entry, count, errors
):
    calls = ["old_call()", *(f"server_{number}()" for number in range(count))]
    source = f"int {', '.join(calls)}; int {entry}(void) {{ return {' + '.join(calls)}; }}"
    helper = library(package / "lib/libhelper.so", OLD)
    compile_c(package / "lib/libdemo.so", source, soname=soname, links=[helper], rpath="$ORIGIN")
    assert check(package.install(tmp_path / "env")).errors == errors


@pytest.mark.parametrize(("opened", "errors"), [("libvm.so", []), ("x", ["library-missing"])])
def test_library_that_a_launcher_opens_first(package, opened, errors):
    core = library(package / "lib/server/libvm.so")
    library(package / "lib/libpart.so", links=[core], rpath="$ORIGIN")
    source = f'#include <dlfcn.h>\nint main(void) {{ return !dlopen("server/{opened}", 2); }}'
    compile_c(package / "bin/demo", source, program=True)
    result = lint(package.conda())
    assert result.errors == errors
    assert errors or "demo may find it" in result.unchecked("library-missing")


@pytest.mark.parametrize(
    ("variable", "folder", "errors"),
    [
        ("LD_LIBRARY_PATH", "lib/gpu", []),
        ("DEMO_PATH", "lib/gpu", ["library-missing"]),
        ("LD_LIBRARY_PATH", "lib", ["library-missing"]),
    ],
)
def test_a_program_may_set_the_library_path_for_its_plugin(package, variable, folder, errors):
    base = library(package.add("cuda-version 12.*", "__cuda") / "lib/gpu/libbase.so")
    library(package / folder / "libbackend.so", links=[base], gpu=["sm_80"])
    source = "#include <dlfcn.h>\n#include <stdlib.h>\nint main(int n, char **words) {"
    source += f'setenv("{variable}", words[1], 1); return !dlopen(words[2], 2); }}'
    compile_c(package / "bin/demo", source, program=True)
    result = lint(package.conda(), "--select", "library-missing")
    assert result.errors == errors
    assert errors or "demo may find it" in result.unchecked("library-missing")


@pytest.mark.parametrize(
    ("symbol", "errors"), [("PyLong_FromLong", []), ("PyLong_FromTheFuture", ["symbol-missing"])]
)
def test_extension_binds_against_the_base_python(tmp_path, symbol, errors):
    demo = Wheel(tmp_path / "demo", "demo")
    extension(
        demo / "demo/_core.so", f"void *{symbol}(long); void *f(void) {{ return {symbol}(1); }}"
    )
    result = check(demo.install(empty_venv(tmp_path / "venv")))
    assert (result.errors, result.unchecked("symbol-missing")) == (errors, "")


NEEDS_GLIBC_2_25 = "#include <sys/random.h>\nlong f(void *p) { return getrandom(p, 1, 0); }"


@pytest.mark.parametrize(("floor", "errors"), [("2.17", ["symbol-missing"]), ("2.25", [])])
def test_glibc_above_the_declared_floor(package, tmp_path, floor, errors):
    library(package / "lib/libdemo.so", NEEDS_GLIBC_2_25)
    assert lint(package.drop("__glibc").add(f"__glibc >={floor},<3.0.a0").conda()).errors == errors
    wheel = Wheel(
        tmp_path / "wheel", "demo", tag=f"py3-none-manylinux_{floor.replace('.', '_')}_x86_64"
    )
    library(wheel / "demo/libdemo.so", NEEDS_GLIBC_2_25)
    assert lint(wheel.pack(tmp_path)).errors == errors


@pytest.mark.parametrize(("version", "errors"), [("3.4.30", ["symbol-missing"]), ("3.4.29", [])])
def test_libstdcxx_above_the_manylinux_ceiling(tmp_path, version, errors):
    runtime = library(
        tmp_path / "libstdc++.so.6", BOTH, versions=f"GLIBCXX_{version} {{ global: *; }};"
    )
    wheel = Wheel(tmp_path / "wheel", "demo")
    library(wheel / "demo/libdemo.so", USER, links=[runtime])
    assert lint(wheel.pack(tmp_path)).errors == errors


@pytest.mark.parametrize(
    ("folder", "source", "severity"),
    [("first", BOTH, "warning"), ("first", OLD, "error"), ("stubs", OLD, None)],
)
def test_second_copy(install, package, folder, source, severity):
    library(package / f"lib/{folder}/libdep.so.1", source)
    result = check(install(rpath="$ORIGIN/first:$ORIGIN"))
    expected = [("library-shadowed", severity)] if severity else []
    assert [(finding["rule"], finding["severity"]) for finding in result.findings] == expected
    assert not severity or "lib/first/libdep.so.1" in result.findings[0]["message"]


def test_dependency_is_judged_only_in_what_is_loaded(install, tmp_path):
    prefix = install()
    dep = CondaPackage(tmp_path / "dep", "dep")
    library(dep / "lib/optional_plugin.so", links=["libmpi.so.40"])
    check(dep.install(prefix)).assert_clean("library-missing")
    library(dep / "lib/libdep.so.1", BOTH, links=["libmpi.so.40"])
    finding = check(dep.install(prefix)).finding("library-missing")
    assert "loaded through libdemo.so" in finding["evidence"][0]


def test_pip_package_inside_a_conda_prefix(prefix, tmp_path):
    demo = Wheel(tmp_path / "demo", "demo")
    extension(demo / "demo/_core.so", links=["libgone.so.1"])
    assert check(demo.install(prefix)).errors == ["library-missing"]


def test_noarch_toolchain_files_are_not_held_to_its_dependencies(package):
    library(package / "lib/clang/libclang_rt.asan.so", links=["libz.so.1"], rpath="$ORIGIN/..")
    assert lint(package.conda()).errors == ["library-missing"]
    package.index["subdir"] = "noarch"
    assert "noarch" in lint(package.conda()).unchecked("library-missing")


@pytest.mark.parametrize(
    ("soname", "severity"), [("transport_mpi.so.3", "warning"), ("libtransport.so.3", "error")]
)
def test_optional_plugin_is_only_a_warning(package, tmp_path, soname, severity):
    library(package / "lib/libmain.so")
    library(package / "lib" / soname, links=["libmpi.so.40"])
    assert (
        check(package.install(tmp_path / "env")).finding("library-missing")["severity"] == severity
    )


@pytest.mark.parametrize(("extra", "warnings"), [("blas", []), ("fft", ["dependency-undeclared"])])
def test_wheel_that_comes_with_an_extra_of_a_dependency(tmp_path, extra, warnings):
    venv, dep = empty_venv(tmp_path / "venv"), Wheel(tmp_path / "dep", "dep")
    Wheel(tmp_path / "toolkit", "toolkit", requires=['dep<2; extra == "blas"']).install(venv)
    demo = Wheel(tmp_path / "demo", "demo", requires=[f"toolkit[{extra}]==1.0"])
    extension(
        demo / "demo/_core.so", links=[library(dep / "dep/libdep.so")], rpath="$ORIGIN/../dep"
    )
    assert check(demo.install(dep.install(venv))).warnings == warnings


def wheel_needing(folder, tag, soname, version=None, **options):
    """Its library uses a stand-in for one of the system's, with this symbol version."""
    options |= {"flags": ["-nostdlib"]}
    script = version and f"{version} {{ global: *; }};"
    system = library(folder / soname, BOTH, versions=script, **options)
    wheel = Wheel(folder / "wheel", "demo", tag=f"py3-none-{tag}")
    library(wheel / "demo/libdemo.so", USER, links=[system], **options)
    return wheel.pack(folder)


@pytest.mark.parametrize(("floor", "errors"), [("2_34", ["symbol-missing"]), ("2_36", [])])
def test_packed_relocations_need_glibc_2_36(tmp_path, floor, errors):
    tag = f"manylinux_{floor}_x86_64"
    assert lint(wheel_needing(tmp_path, tag, "libc.so.6", "GLIBC_ABI_DT_RELR")).errors == errors


@pytest.mark.parametrize(("cpu", "errors"), [("x86_64", ["symbol-missing"]), ("aarch64", [])])
def test_each_cpu_has_its_own_ceilings(tmp_path, cpu, errors):
    cc = "gcc" if cpu == "x86_64" else f"{cpu}-linux-gnu-gcc"
    wheel = wheel_needing(
        tmp_path, f"manylinux_2_26_{cpu}", "libstdc++.so.6", "GLIBCXX_3.4.24", cc=cc
    )
    assert lint(wheel).errors == errors


def test_no_manylinux_tag_promises_libcrypt(package, tmp_path):
    wheel = Wheel(tmp_path / "wheel", "demo")
    for root in (wheel, package):
        library(root / "lib/libdemo.so", links=["libcrypt.so.1"])
    result = lint(wheel.pack(tmp_path))
    assert (result.code, result.warnings) == (0, ["library-missing"])
    lint(package.conda()).assert_clean("library-missing")


@pytest.mark.parametrize(
    ("tag", "errors"), [("musllinux_1_2", []), ("manylinux_2_34", ["library-missing"])]
)
def test_musl_is_the_system_of_a_musllinux_wheel(tmp_path, tag, errors):
    assert lint(wheel_needing(tmp_path, f"{tag}_x86_64", "libc.musl-x86_64.so.1")).errors == errors


@pytest.mark.parametrize("versions", [None, "V1 { global: *; };"])
def test_a_library_with_too_many_exports_to_keep_as_text(package, tmp_path, versions):
    exports = json.dumps("".join(f".globl f{n}\nf{n}: .byte 0\n" for n in range(70_001)))
    dep = CondaPackage(tmp_path / "dep", "dep")
    built = library(dep / "lib/libdep.so.1", f"asm({exports});", versions=versions)
    user = "int f0(), f69999(), f70000(); int use(void) { return f0() + f69999() + f70000(); }"
    library(package / "lib/libdemo.so", user, links=[built], rpath="$ORIGIN")
    dep.install(prefix := package.add("dep <2").install(tmp_path / "env"))
    check(prefix).assert_clean("symbol-missing")
    write(built, built.read_bytes().replace(b"f70000\0", b"g70000\0"))
    message = check(dep.install(prefix)).finding("symbol-missing")["message"]
    assert "f70000" in message and "libdep.so.1" in message and "f69999" not in message
