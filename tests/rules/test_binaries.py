"""The rules on single files, and on a package's account of itself."""

import pytest

from fixtures.cli import lint
from fixtures.compiler import compile_c, extension, library
from fixtures.packages import SITE, dist_info, link, write


@pytest.mark.parametrize(("program", "errors"), [(False, ["executable-stack"]), (True, [])])
def test_executable_stack(package, program, errors):
    path = package / ("bin/demo" if program else "lib/libdemo.so")
    compile_c(path, "int main(void) { return 0; }", program=program, flags=["-Wl,-z,execstack"])
    assert lint(package.conda()).errors == errors


@pytest.mark.parametrize(
    ("path", "errors"),
    [
        ("lib/libdemo.so", ["wrong-architecture"]),
        ("bin/aarch64-conda-linux-gnu-demo", ["wrong-architecture"]),
        (f"{SITE}/demo.cpython-311-aarch64-linux-gnu.so", ["wrong-architecture"]),
        ("aarch64-conda-linux-gnu/lib/libdemo.so", []),
        ("targets/sbsa-linux/lib/libdemo.so", []),
        ("toolchain/sysroot/lib/libdemo.so", []),
    ],
)
def test_foreign_binary(package, path, errors):
    compile_c(package / path, cc="aarch64-linux-gnu-gcc")
    assert lint(package.conda()).errors == errors


def test_whole_package_for_another_platform(jaxlib):
    jaxlib.index["subdir"] = "linux-aarch64"
    assert lint(jaxlib.conda()).errors == ["wrong-architecture"]


def test_gpu_code_object_is_not_foreign(package):
    content = bytearray(compile_c(package / "lib/kernels.cubin").read_bytes())
    content[18:20] = (190).to_bytes(2, "little")  # EM_CUDA
    write(package / "lib/kernels.cubin", bytes(content))
    library(package / "lib/libdemo.so")
    lint(package.conda()).assert_clean("wrong-architecture")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda content: content[: len(content) // 2], "truncated"),
        (lambda content: b"", "empty"),
        (lambda content: b"<html>404</html>", "not an ELF"),
    ],
)
def test_corrupt_library_is_the_only_finding(jaxlib, damage, reason):
    path = jaxlib / SITE / "jaxlib/libjax_common.so"
    write(path, damage(path.read_bytes()))
    result = lint(jaxlib.conda())
    assert result.errors == ["binary-corrupt"]
    assert reason in result.finding("binary-corrupt")["message"]


def test_corrupt_library_of_a_dependency(prefix):
    write(prefix / "lib/libcufft.so.11", "")
    result = lint(prefix)
    assert result.errors == ["binary-corrupt"]
    assert result.finding("binary-corrupt")["fix"].startswith(
        "run `conda install --force-reinstall libcufft`"
    )


def test_files_that_are_only_named_like_libraries(package):
    write(package / "lib/libdemo.so", "INPUT(libdemo.so.1 -lm)\n")
    write(package / "lib/libdemo.so.1-gdb.py")
    link(package / "lib/libother.so", "libother.so.1")
    lint(package.conda()).assert_clean("binary-corrupt")


def test_run_path_of_the_build_machine(package):
    library(package / "lib/libdemo.so", rpath="$ORIGIN/dead:/home/builder/host_env/lib")
    result = lint(package.conda())
    assert (result.code, result.warnings) == (0, ["rpath-leak"])
    assert "/home/builder/host_env/lib" in result.finding("rpath-leak")["message"]
    package.placeholders["lib/libdemo.so"] = "/home/builder/host_env"
    lint(package.conda()).assert_clean("rpath-leak")


@pytest.mark.parametrize(
    ("folder", "leaks"), [("/home/builder/tools/lib", 1), ("/home/moved/lib", 0)]
)
def test_an_installer_rewrites_only_the_placeholder(folder, leaks, package, tmp_path):
    library(package / "lib/libdemo.so", rpath=folder)
    package.placeholders["lib/libdemo.so"] = "/home/builder/host_env"
    result = lint(package.install(tmp_path / "env"), "--package", "demo")
    assert result.warnings == ["rpath-leak"] * leaks


@pytest.mark.parametrize(
    ("name", "version", "tag", "named"),
    [
        ("demo", "1.0.dev20240626", "cp311-cp311-linux_x86_64", "1.0.dev20240626"),
        ("demo", "1.0", "cp310-cp310-linux_x86_64", "cp310"),
        ("demo", "1.0", "cp311-cp311-linux_aarch64", "linux_aarch64"),
        ("demo", "1.0.0+cuda", "cp39-abi3-manylinux2014_x86_64", None),
        ("vendored", "7.0", "py3-none-any", None),
    ],
)
def test_python_metadata(package, name, version, tag, named):
    dist_info(package / SITE, name, version, tag=tag)
    result = lint(package.add("python_abi 3.11.* *_cp311").conda())
    if named:
        assert named in result.finding("metadata-mismatch")["message"]
    else:
        result.assert_clean("metadata-mismatch")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda package: (package / "share/a").unlink(), "share/a is listed, but is not there"),
        (lambda package: write(package / "share/b"), "share/b is there, but is not listed"),
        (lambda package: write(package / "share/a", "longer"), "share/a has 6 bytes"),
    ],
)
def test_file_list(package, change, named):
    write(package / "share/a", "a")
    write(package / "share/other")
    package.extracted()
    change(package)
    result = lint(package.conda(refresh=False))
    assert result.code == 0
    assert named in result.finding("metadata-mismatch")["message"]


FLAG = "__attribute__((used)) static int FLAGS_%s = 1;"
ABSEIL = "libabsl_flags_reflection.so.2601.0.0"
DUPLICATE = "duplicate-registration"


def two_extensions(package, first, second, links, **options):
    for name, source in (("_one", first), ("_two", second)):
        extension(package / SITE / f"{name}.so", source, links=links, **options)
    return lint(package.add("python", "libprotobuf").conda())


def test_same_flag_in_a_shared_registry(package):
    result = two_extensions(package, FLAG % "verbose", FLAG % "verbose", [ABSEIL])
    assert result.errors == [DUPLICATE]
    assert all(w in result.finding(DUPLICATE)["message"] for w in ("FLAGS_verbose", "_one", "_two"))


@pytest.mark.parametrize(("second", "links"), [("quiet", [ABSEIL]), ("verbose", [])])
def test_other_flag_or_a_registry_each(package, second, links):
    two_extensions(package, FLAG % "verbose", FLAG % second, links).assert_clean(DUPLICATE)


def test_stripped_flags_are_unchecked(package):
    result = two_extensions(package, FLAG % "verbose", FLAG % "verbose", [ABSEIL], flags=["-s"])
    assert "stripped" in result.unchecked(DUPLICATE)


@pytest.mark.parametrize(("links", "errors"), [(["libprotobuf.so.33"], [DUPLICATE]), ([], [])])
def test_same_protobuf_descriptor(package, links, errors):
    source = '__attribute__((visibility("hidden"), used)) int descriptor_table_xla_2eproto = 1;'
    assert two_extensions(package, source, source, links).errors == errors


def test_two_programs_never_share_a_process(package):
    for name in ("client", "server"):
        source = FLAG % "port" + "int main(void) { return 0; }"
        compile_c(
            package / f"bin/{name}", source, links=[ABSEIL], rpath="$ORIGIN/../lib", program=True
        )
    lint(package.add("libabseil 20260107.*").conda()).assert_clean(DUPLICATE)
