"""A package is judged as Python, the kernel and the loader would take it."""

import subprocess
import sys

import pytest

from fixtures.cli import lint
from fixtures.compiler import compile_c, extension, library
from fixtures.packages import CondaPackage, Wheel, empty_venv, link, write

MINOR = sys.version_info.minor
CALLS = "int {0}(void); int call(void) {{ return {0}(); }}"
DEFINES = "int {0}(void) {{ return 1; }}"


def for_python(minor):
    return f"core.cpython-3{minor}-x86_64-linux-gnu.so"


@pytest.fixture
def wheel(tmp_path):
    wheel = Wheel(tmp_path / "wheel", "demo", tag=f"cp3{MINOR}-cp3{MINOR}-manylinux_2_34_x86_64")
    write(wheel / "demo/__init__.py")
    return wheel


@pytest.fixture
def installed(tmp_path):
    def check(*wheels):
        prefix = empty_venv(tmp_path / "env")
        for each in wheels:
            each.install(prefix)
        return lint(prefix, "--package", "demo")

    return check


def test_a_modules_only_extension_is_for_another_python(wheel, installed, tmp_path):
    extension(wheel / "demo" / for_python(MINOR + 1))
    assert lint(wheel.pack(tmp_path)).errors == installed(wheel).errors == ["python-abi-mismatch"]
    extension(wheel / "demo/other.so")
    assert lint(wheel.pack(tmp_path)).finding("python-abi-mismatch")["case"] == "beside-others"


def test_a_tag_means_nothing_on_a_library_that_starts_no_module(wheel, installed):
    library(wheel / "demo" / for_python(MINOR + 1))
    result = installed(wheel)
    assert result.findings == result.report["left_out"] == []


@pytest.mark.parametrize("twin", [for_python(MINOR), "core.abi3.so", "core.py"])
def test_one_beside_its_twin_is_not_loaded(twin, wheel, installed):
    extension(wheel / "demo" / for_python(MINOR + 1), CALLS.format("PyLater"), links=["libno.so"])
    (write if twin.endswith(".py") else extension)(wheel / "demo" / twin)
    result = installed(wheel)
    result.assert_clean("python-abi-mismatch")
    assert "another Python" in result.report["left_out"][0]["reason"]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        ("objcopy --only-keep-debug libdemo.so.1", "debug"),
        ("echo 'int x;' | gcc -c -xc - -o libdemo.so.1", "object file"),
        ("echo 'int main(){}' | gcc -pie -fPIE -xc - -o libdemo.so.1", "program"),
    ],
)
def test_a_library_that_is_no_shared_object(make, reason, package):
    path = library(package / "lib/libdemo.so.1")
    lint(package.conda()).assert_clean("binary-corrupt")
    subprocess.run(make, shell=True, cwd=path.parent, check=True)
    assert reason in lint(package.conda()).finding("binary-corrupt")["message"]
    path.rename(path.with_name("demo.debug"))
    assert lint(package.conda()).findings == []


@pytest.mark.parametrize(
    ("loader", "errors"),
    [("/build/env/lib64/ld-linux.so.2", ["interpreter-missing"]), ("/lib64/ld-linux.so.2", [])],
)
def test_a_program_needs_the_systems_loader(loader, errors, package):
    flags = [f"-Wl,--dynamic-linker={loader}"]
    compile_c(package / "bin/tool", "int main(void) { return 0; }", program=True, flags=flags)
    assert lint(package.conda()).errors == errors


def test_a_plugin_has_the_libraries_of_what_opens_it(wheel, installed):
    core = library(wheel / "demo/libcore.so", DEFINES.format("kept"))
    extension(wheel / "demo/core.so", links=[core], rpath="$ORIGIN")
    library(wheel / "demo/plugins/sensor.so", CALLS.format("kept"), links=[core])
    installed(wheel).assert_clean("library-missing", "symbol-missing")
    library(wheel / "demo/plugins/sensor.so", CALLS.format("gone"), links=[core])
    finding = installed(wheel).finding("symbol-missing")
    assert (finding["severity"], finding["case"]) == ("warning", "accessory")


@pytest.mark.parametrize(
    ("mode", "errors"), [("RTLD_GLOBAL", []), ("RTLD_LOCAL", ["symbol-missing"])]
)
def test_symbols_from_a_dependencys_module(mode, errors, wheel, installed, tmp_path):
    extension((maths := Wheel(tmp_path / "maths", "maths")) / "maths.so", DEFINES.format("dot"))
    wheel.requires = ["maths"]
    extension(wheel / "demo/core.so", CALLS.format("dot"))
    code = f"import ctypes, maths\nctypes.CDLL(maths.__file__, ctypes.{mode})\nfrom .core import *"
    write(wheel / "demo/__init__.py", code)
    assert installed(wheel, maths).errors == lint(wheel.pack(tmp_path)).errors == errors


def test_a_library_that_the_import_opens_was_never_packaged(wheel, tmp_path):
    extension(wheel / "demo/core.so")
    write(wheel / "demo/__init__.py", "import ctypes\nctypes.CDLL(f'{__path__[0]}/libengine.so')")
    assert lint(wheel.pack(tmp_path)).finding("library-missing")["file"] == "demo/__init__.py"
    library(wheel / "demo/libengine.so")
    lint(wheel.pack(tmp_path)).assert_clean("library-missing")


def test_source_that_cannot_be_parsed_may_load_what_it_names(wheel, installed):
    extension(wheel / "demo/core.so", links=[library(wheel / "demo/lib/libhelper.so")])
    write(wheel / "demo/__init__.py", "newer syntax!\nctypes.CDLL(here + '/lib/libhelper.so')")
    result = installed(wheel)
    assert result.code == 0 and "libhelper.so" in result.unchecked("library-missing")


@pytest.mark.parametrize(
    ("symbol", "case"), [("nvrtcCreateProgram", "not-linked"), ("cudaMalloc", "unversioned")]
)
def test_a_symbol_names_the_gpu_library_that_is_not_linked(symbol, case, wheel, installed):
    extension(wheel / "demo/core.so", CALLS.format(symbol))
    finding = installed(wheel).finding("symbol-missing")
    assert (finding["case"], "NVRTC" in finding["message"]) == (case, case == "not-linked")


@pytest.mark.parametrize(("defines", "warnings"), [(True, []), (False, ["cuda-library-missing"])])
def test_a_library_that_is_linked_statically_is_not_opened(defines, warnings, wheel, installed):
    source = 'void *dlopen(); void *get(void) { return dlopen("cublasCreate_v2", 2); }'
    source += '__attribute__((visibility("hidden"))) int cublasCreate_v2(void) {}' * defines
    extension(wheel / "demo/core.so", source, gpu=["sm_80"])
    assert installed(wheel).warnings == warnings


@pytest.mark.parametrize(
    ("defined", "errors"), [("nvPTXCompilerCreate", []), ("compile", ["cuda-backend-missing"])]
)
def test_a_gpu_library_that_is_linked_statically_is_used(defined, errors, wheel, tmp_path):
    extension(wheel / "demo/core.so", DEFINES.format(defined))
    assert lint(wheel.pack(tmp_path), "--expect", "cuda").errors == errors


@pytest.mark.parametrize(("is_linked", "errors"), [(True, []), (False, ["library-missing"])])
def test_a_plugin_has_the_libraries_of_one_that_python_opens(is_linked, errors, wheel, installed):
    memory = library(wheel / "demo/lib/libmemory.so")
    opens = "void *dlopen(); void *start(char *path) { return dlopen(path, 2); }"
    library(wheel / "demo/lib/libcore.so", opens, links=[memory] * is_linked, rpath="$ORIGIN")
    library(wheel / "demo/lib/plugins/libgpu.so", links=[memory], gpu=["sm_80"])
    code = "import ctypes, os\ndef load():\n"
    code += "    return ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'lib', 'libcore.so'))"
    write(wheel / "demo/__init__.py", code)
    assert installed(wheel).errors == errors


@pytest.mark.parametrize("kept", [1, 2])
def test_one_wheel_of_an_extra_shows_that_all_were_meant(kept, wheel, installed, tmp_path):
    names = {"cublas": "libcublas.so.12", "cufft": "libcufft.so.11", "curand": "libcurand.so.10"}
    wheel.requires = [f'nvidia-{name}-cu12; extra == "cuda"' for name in names]
    extension(wheel / "demo/core.so", links=list(names.values()), rpath="$ORIGIN/../nvidia")
    others = [Wheel(tmp_path / name, f"nvidia-{name}-cu12") for name in list(names)[:kept]]
    for other, name in zip(others, names.values(), strict=False):
        library(other / "nvidia" / name)
    assert installed(wheel, *others).errors == ["cuda-library-missing"] * (3 - kept)
    # Wheels that another package has brought show nothing.
    assert installed(Wheel(tmp_path / "user", "user", "1", [x.name for x in others])).errors == []


@pytest.mark.parametrize(("present", "code"), [(["cudnn"], 0), (["cublas", "curand"], 1)])
def test_cudnn_alone_may_come_from_a_wheel(present, code, wheel, installed, tmp_path):
    names = {"cublas": "libcublas.so.12", "curand": "libcurand.so.10", "cudnn": "libcudnn.so.9"}
    extras = {"cublas": "cuda", "curand": "cuda", "cudnn": "cudnn"}
    wheel.requires = [f'nvidia-{name}-cu12; extra == "{extra}"' for name, extra in extras.items()]
    extension(wheel / "demo/core.so", links=list(names.values()), rpath="$ORIGIN/../nvidia")
    others = {name: Wheel(tmp_path / name, f"nvidia-{name}-cu12") for name in present}
    for name, other in others.items():
        library(other / "nvidia" / names[name])
    assert installed(wheel, *others.values()).code == code


@pytest.mark.parametrize(("constrains", "code"), [(["ucx >=1.16"], 0), ([], 1)])
def test_what_constrains_makes_optional_stays_so_when_installed(
    constrains, code, package, tmp_path
):
    library(package / "lib/plugins/transport.so", links=["libucp.so.0"])
    package.index["constrains"] = constrains
    assert lint(package.install(tmp_path / "env"), "--package", "demo").code == code


@pytest.mark.parametrize(
    ("has_own", "called", "level"),
    [(True, "since_3", "error"), (True, "always", "warning"), (False, "always", None)],
)
def test_two_owners_of_one_link(has_own, called, level, package, tmp_path):
    new, old = CondaPackage(tmp_path / "new", "new"), CondaPackage(tmp_path / "old", "old")
    link(new / "lib/libdb.so.0", "libdb.so.3.5")
    link(old / "lib/libdb.so.0", "libdb.so.0.8")
    library(old / "lib/libdb.so.0.8", "void always(void) {}", soname="libdb.so.0")
    if has_own:
        both = "void always(void) {} void since_3(void) {}"
        library(new / "lib/libdb.so.3.5", both, soname="libdb.so.0")
    source = f"void {called}(void); void use(void) {{ {called}(); }}"
    package.add("new <2", "old <2")
    library(package / "lib/libdemo.so", source, links=["libdb.so.0"], rpath="$ORIGIN")
    prefix = new.install(package.install(tmp_path / "env"))
    (prefix / "lib/libdb.so.0").unlink()
    found = lint(old.install(prefix), "--package", "demo").findings
    assert {x["rule"]: x["severity"] for x in found} == ({"file-clobbered": level} if level else {})


@pytest.mark.parametrize(("bound", "warnings"), [(" <4", []), ("", ["dependency-unbounded"])])
def test_a_bound_on_the_part_that_a_package_was_split_into(bound, warnings, package):
    library(package.add("geo", f"libgeo-core{bound}") / "lib/libdemo.so", links=["libgeo.so.3"])
    assert lint(package.conda()).warnings == warnings
