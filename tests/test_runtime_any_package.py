"""The load step with no pack, in a Python and without one."""

import subprocess
import sys

import pytest

from fixtures.cli import lint
from fixtures.compiler import compile_c, extension, library, python_module
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, files_in, write
from fixtures.programs import need
from fixtures.stand_in_gpu import stand_in_driver
from recipe_lint.frameworks.generic import tiny_elf


def constructor(body):
    return f"__attribute__((constructor)) static void start(void) {{ {body}; }}"


def with_own_python(prefix):
    """As a conda prefix has."""
    script = f'#!/bin/sh\nPYTHONPATH={prefix / SITE} exec {sys.executable} "$@"'
    write(prefix / "bin/python", script, True)


class Subject:
    """A package with libraries in `folder`, which its users open. A wheel has Python code too."""

    def __init__(self, root, has_python):
        self.prefix = empty_venv(root / "env") if has_python else root / "env"
        self.package = Wheel(root / "demo", "demo") if has_python else CondaPackage(root / "demo")
        self.folder = self.package / ("demo" if has_python else "lib")
        if has_python:
            write(self.folder / "__init__.py")

    def run(self, *options, **variables):
        only = "--select", "runtime-load-failed"
        prefix = self.package.install(self.prefix)
        return lint(prefix, "--package", "demo", "--runtime", *only, *options, env=variables)


@pytest.fixture(params=[True, False], ids=["python", "no-python"])
def demo(request, tmp_path):
    return Subject(tmp_path, request.param)


@pytest.fixture
def wheel(tmp_path):
    return Subject(tmp_path, True)


def test_constructors_run_and_nothing_is_written(demo, tmp_path):
    library(demo.folder / "libwell.so", constructor(f'close(creat("{tmp_path}/ran", 0600))'))
    before = files_in(demo.package.install(demo.prefix))
    run = demo.run("--no-sandbox")
    run.assert_clean("runtime-load-failed")
    assert run.stages[1:] == ("passed", "skipped", "skipped")
    assert (tmp_path / "ran").exists() and files_in(demo.prefix) == before


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise(11)", "crashed with SIGSEGV"),
        ("exit(0)", "exit status 0"),
        ("pause()", "hung"),
    ],
)
def test_a_constructor_that_fails_is_named_and_hides_nothing(demo, body, words):
    inner = library(demo.folder / "libinner.so", constructor(body))
    library(demo.folder / "libouter.so", links=[inner], runpath="$ORIGIN")
    library(demo.folder / "libunbound.so", "int gone(void); int f(void) { return gone(); }")
    run = demo.run("--timeout", "3")
    by_file = {each["file"].rpartition("/")[2]: each["message"] for each in run.findings}
    assert (run.code, sorted(by_file)) == (1, ["libinner.so", "libunbound.so"]), run
    assert (
        words in by_file["libinner.so"] and "constructor of libinner.so" in by_file["libinner.so"]
    )
    assert "undefined symbol: gone" in by_file["libunbound.so"]


def test_libraries_that_clash_are_opened_apart(demo):
    registry = library(demo.folder / "libregistry.so", "int taken;")
    for name in ("libfirst.so", "libsecond.so"):
        source = "extern int taken;" + constructor("if (taken++) abort()")
        library(demo.folder / name, source, links=[registry], runpath="$ORIGIN")
    demo.run().assert_clean("runtime-load-failed")


def test_the_driver_is_a_stub(demo):
    source = "int cuInit(int);" + constructor("if (cuInit(0) != 34) abort()")
    library(demo.folder / "libgpu.so", source, links=["libcuda.so.1"])
    run = demo.run()
    run.assert_clean("runtime-load-failed")
    assert "libcuda.so.1: a stub" in run.report["details"]["load"]
    library(
        demo.folder / "libgpu.so",
        source + "int gone(void); void *p = gone;",
        links=["libcuda.so.1"],
    )
    assert "undefined symbol: gone" in demo.run().finding("runtime-load-failed")["message"]


def test_the_users_library_path_does_not_help(demo, tmp_path):
    helper = library(tmp_path / "machine/libhelper.so.1")
    library(demo.folder / "libuser.so", links=[helper])
    finding = demo.run(LD_LIBRARY_PATH=helper.parent).finding("runtime-load-failed")
    assert finding["message"] == "libhelper.so.1 could not be opened"
    library(demo.folder / "libuser.so", links=[helper], runpath=str(helper.parent))
    assert demo.run().errors == ["runtime-load-failed"]
    finding = demo.run("--no-sandbox").finding("runtime-load-failed")
    assert "came from this machine" in finding["message"]


def test_what_is_optional_or_a_programs_is_listed(tmp_path):
    demo = Subject(tmp_path, False)
    demo.package.index["constrains"] = ["libcufft"]
    library(demo.folder / "libfft.so", constructor("abort()"), links=["libcufft.so.11"])
    library(demo.folder / "libplugin.so", "int host(void); int f(void) { return host(); }")
    source = "int host(void) { return 0; } int main(void) {}"
    compile_c(demo.package / "bin/host", source, program=True, flags=["-rdynamic"])
    library(demo.folder / "libwell.so")
    run = demo.run()
    assert (run.code, run.findings, run.stages[1]) == (0, [], "passed"), run
    assert "optional, and not opened: libfft.so" in run.report["details"]["load"]
    assert "not loaded: libplugin.so" in run.unchecked("runtime-load-failed")


def test_a_plugin_that_its_package_opens_is_only_suspected(demo):
    library(demo.folder / "part.so", constructor("abort()"))
    library(
        demo.folder / "libmain.so",
        'void *dlopen(); void *f(void) { return dlopen("part.so", 2); }',
    )
    run = demo.run()
    assert (run.code, run.warnings) == (0, ["runtime-load-failed"]), run


def test_an_import_that_fails_names_the_package_or_the_file(wheel):
    write(wheel.folder / "__init__.py", "import undeclared")
    assert "undeclared is not installed" in wheel.run().finding("runtime-load-failed")["message"]
    write(wheel.folder / "__init__.py", "raise RuntimeError('operator demo::f does not exist')")
    extension(wheel.folder / "_core.so", "int gone(void); void *p = gone;")
    finding = wheel.run().finding("runtime-load-failed")
    assert (
        finding["file"].endswith("demo/_core.so") and "undefined symbol: gone" in finding["message"]
    )
    assert any("demo::f" in line for line in finding["evidence"])


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ("cudaErrorNoDevice", "inconclusive"),
        ("The driver does not expose a usable CUDA device", "inconclusive"),
        ("This build does not support CUDA", "failed"),
    ],
)
def test_an_import_that_wants_a_gpu_is_inconclusive(error, status, wheel):
    write(wheel.folder / "__init__.py", f"raise RuntimeError('{error}')")
    run = wheel.run()
    assert (run.stages[1], bool(run.findings)) == (status, status == "failed"), run
    assert run.code == (1 if status == "failed" else 2), run


def test_a_failed_import_is_not_repeated_for_each_extension(wheel, tmp_path):
    source = f"print(file=open('{tmp_path}/imports', 'a'), flush=True); raise ValueError('no')"
    write(wheel.folder / "__init__.py", source)
    for name in ("a", "b", "c"):
        extension(wheel.folder / f"{name}.so")
    assert "ValueError: no" in wheel.run("--no-sandbox").finding("runtime-load-failed")["message"]
    assert (tmp_path / "imports").read_text().count("\n") == 2


def opening(path):
    return f"""import ctypes, os
try:
    ctypes.CDLL(os.path.join(os.path.dirname(__file__), "{path}"))
except OSError as error:
    raise OSError("Could not load this library") from error"""


def test_the_loaders_words_are_taken_from_an_errors_cause(wheel):
    write(wheel.folder / "__init__.py", opening("libops.so"))
    library(wheel.folder / "libops.so", links=["libcuda.so.1"])
    wheel.run().assert_clean("runtime-load-failed")
    library(wheel.folder / "libops.so", "int gone(void); void *p = gone;")
    assert "undefined symbol: gone" in wheel.run().finding("runtime-load-failed")["message"]


@pytest.mark.parametrize(("name", "is_told"), [("libops.so", False), ("libmore.so", True)])
def test_a_build_for_another_gpu_may_clash_with_the_one_that_is_loaded(name, is_told, wheel):
    registers = constructor('if (getenv("OPS")) abort(); setenv("OPS", "1", 1)')
    library(wheel.folder / "sm90/libops.so", registers)
    python_module(wheel.folder / "sm100" / name, source=registers)
    write(wheel.folder / "__init__.py", opening("sm90/libops.so"))
    assert bool(wheel.run().findings) == is_told


def test_stray_modules_are_not_imported(wheel):
    for name in ("setup.py", "tests/__init__.py", "tests/a.py", "tests/b.py"):
        write(wheel.package / name, "raise SystemExit(1)")
    wheel.run().assert_clean("runtime-load-failed")


def test_a_library_that_python_code_loads_first_is_loaded_first(wheel):
    helper = library(wheel.folder / "vendor/libhelper.so.1")
    python_module(wheel.folder / "part/_fast.so", links=[helper])
    code = "import ctypes\nctypes.CDLL(__path__[0] + '/../vendor/libhelper.so.1')"
    write(wheel.folder / "part/__init__.py", code)
    wheel.run().assert_clean("runtime-load-failed")


@pytest.mark.parametrize(
    ("on_import", "level", "words"),
    [
        ("", None, ""),
        ("raise(11)", "error", "crashed with SIGSEGV"),
        ('PyErr_SetString(PyExc_ValueError, "odd"); return 0', "warning", "ValueError: odd"),
        ('PyImport_ImportModule("not_a_dependency"); return 0', None, ""),
    ],
)
def test_an_extension_that_nothing_imports_is_imported(on_import, level, words, wheel):
    python_module(wheel.folder / "_core.abi3.so", on_import, "extern void *PyExc_ValueError;")
    run = wheel.run()
    assert [each["severity"] for each in run.findings] == [level] * bool(level), run
    assert all(words in each["message"] for each in run.findings)


@pytest.mark.parametrize(("code", "status"), [("", 1), ("CDLL(__path__[0] + '/_core.abi3.so')", 0)])
def test_a_misnamed_init_function_unless_it_is_opened_as_a_library(code, status, wheel):
    library(wheel.folder / "_core.abi3.so", "void *PyInit_core(void) { return 0; }")
    write(wheel.folder / "__init__.py", "from ctypes import CDLL\ndef load(): " + (code or "..."))
    assert wheel.run().code == status


@pytest.mark.parametrize(("constrains", "code"), [(["libcufft"], 0), ([], 1)])
def test_an_extension_that_imports_an_optional_one(constrains, code, package, tmp_path):
    write(package / SITE / "demo/__init__.py")
    python_module(package / SITE / "demo/_fft.so", links=["libcufft.so.11"])
    python_module(package / SITE / "demo/_user.so", 'PyImport_ImportModule("demo._fft"); return 0')
    package.index["constrains"] = constrains
    with_own_python(prefix := package.install(empty_venv(tmp_path / "env")))
    only = "--package", "demo", "--select", "runtime-load-failed"
    assert lint(prefix, *only, "--runtime", "--no-sandbox").code == code


def test_nothing_is_loaded_on_the_packages_behalf(wheel):
    helper = library(wheel.folder / "vendor/libhelper.so.1")
    python_module(wheel.folder / "_core.so", links=[helper])
    write(wheel.folder / "tools.py", "import ctypes\ndef load(): ctypes.CDLL('libhelper.so.1')")
    assert "libhelper.so.1 could not be" in wheel.run().finding("runtime-load-failed")["message"]


@pytest.mark.parametrize("is_loaded", [True, False])
def test_a_run_that_reached_a_library_outranks_the_model(is_loaded, wheel, tmp_path):
    helper = library(wheel.folder / "vendor/libhelper.so.1")
    python_module(wheel.folder / "_core.so", links=[helper])
    # No reading of the source can tell that this loads anything.
    hidden = f"import ctypes; ctypes.CDLL(__path__[0] + '/vendor/{helper.name}')".encode().hex()
    write(wheel.folder / "__init__.py", f"exec(bytes.fromhex('{hidden}'))" * is_loaded)
    only = "--package", "demo"
    for target in wheel.package.pack(tmp_path), wheel.package.install(wheel.prefix):
        assert lint(target, *only).errors == ["library-missing"]
        assert lint(target, *only, "--runtime").errors == ["library-missing"] * (not is_loaded)


@pytest.mark.parametrize("variable", ["CONDA_PREFIX", "DEMO_HOME", "NEVER_SET", "HOME"])
def test_an_import_that_needs_activation(variable, package, tmp_path):
    write(package / SITE / "demo/__init__.py", f"import os\nos.environ['{variable}']")
    write(package / "etc/conda/activate.d/demo.sh", "export DEMO_HOME=$CONDA_PREFIX OTHER=1")
    prefix = package.install(empty_venv(tmp_path / "env"))
    with_own_python(prefix)
    run = lint(prefix, "--package", "demo", "--runtime", "--no-sandbox")
    expected = {"NEVER_SET": ["error"], "HOME": []}.get(variable, ["warning"])
    assert [each["severity"] for each in run.findings] == expected, run
    if run.warnings:
        assert run.findings[0]["message"].startswith(f"without {variable}, which activating")


@pytest.mark.parametrize(
    ("name", "tests"),
    [
        ("meta.yaml", "test: {imports: [demo, demo.part]}"),
        ("recipe.yaml", "tests: [python: {imports: [demo, demo.part]}]"),
    ],
)
def test_the_recipes_imports_are_made(name, tests, package, tmp_path):
    write(package / SITE / "demo/__init__.py")
    write(package / SITE / "demo/part.py", "1 / 0")
    prefix = package.install(empty_venv(tmp_path / "env"))
    with_own_python(prefix)
    options = prefix, "--package", "demo", "--runtime", "--no-sandbox"
    assert lint(*options).stages[1] == "passed"
    recipe = write(
        tmp_path / "recipe" / name, f"package: {{name: demo, version: '1.0'}}\n{tests}\n"
    )
    finding = lint(*options, "--recipe", recipe).finding("runtime-load-failed")
    assert finding["message"].startswith("importing demo.part failed: ZeroDivisionError")


@pytest.mark.parametrize(("cpu", "tools"), [("x86_64", ""), ("aarch64", "aarch64-linux-gnu-")])
def test_the_made_files_hold_the_code_that_is_meant(cpu, tools, tmp_path):
    if tools:
        need(f"{tools}gcc")

    def instructions(content):
        kind = "i386:x86-64" if cpu == "x86_64" else cpu
        start = int.from_bytes(content[24:32], "little")
        path = write(tmp_path / "code", content[start : start + 12])

        command = [f"{tools}objdump", "-D", "-bbinary", f"-m{kind}", path]
        return subprocess.check_output(command, text=True)

    stub = instructions(tiny_elf.stub_library(tiny_elf.CPUS[cpu], "liba.so", ["f"], 34))
    assert "0x22" in stub and "ret" in stub
    program = instructions(tiny_elf.linking_program(tiny_elf.CPUS[cpu], [], []))
    assert "0x61" in program and ("syscall" in program or "svc" in program)


def test_an_accessory_that_lacks_a_library_is_left_to_the_static_stage(wheel):
    extension(wheel.folder / "_core.so")
    library(wheel.folder / "plugins/sql/libdriver.so", links=["libclient.so.5"])
    run = wheel.run("--select", "library-missing")
    assert (run.code, run.warnings, run.stages[1]) == (0, ["library-missing"], "passed"), run
    assert "optional, and not opened: libdriver.so" in run.report["details"]["load"]


def test_this_machines_driver_decides_nothing(wheel, tmp_path):
    driver = stand_in_driver(tmp_path / "driver")
    write(wheel.folder / "__init__.py", "import ctypes; ctypes.CDLL('libcuda.so.1')")
    source = "int cuNewCall(void); void *p = cuNewCall;"
    library(wheel.folder / "libgpu.so", source, links=["libcuda.so.1"])
    run = wheel.run(LD_LIBRARY_PATH=driver)
    assert run.findings == [] and "this machine's driver lacks" in run.unchecked(
        "runtime-load-failed"
    )
    library(wheel.folder / "libgpu.so", source)
    assert wheel.run(LD_LIBRARY_PATH=driver).errors == ["runtime-load-failed"]


def test_a_crash_elsewhere_does_not_hide_a_failed_import(wheel):
    write(wheel.folder / "__init__.py", "1 / 0")
    library(wheel.folder / "libother.so", constructor("abort()"))
    assert wheel.run().errors == ["runtime-load-failed"] * 2


def test_an_illegal_instruction_is_excused_only_in_a_library_for_newer_cpus(demo):
    library(demo.folder / "libcore_avx512.so", constructor("raise(4)"))
    library(demo.folder / "libcore.so", constructor("raise(4)"))
    assert "libcore.so" in demo.run().finding("runtime-load-failed")["message"]


def test_an_extension_whose_package_was_taken_over_is_only_opened(wheel):
    write(wheel.folder / "__init__.py", "__path__ = []")
    python_module(wheel.folder / "_core.so")
    wheel.run().assert_clean("runtime-load-failed")


@pytest.mark.parametrize(("is_on_path", "errors"), [(True, []), (False, ["runtime-load-failed"])])
def test_names_start_at_a_folder_that_a_pth_file_adds(is_on_path, errors, wheel):
    (wheel.folder / "__init__.py").unlink()
    write(wheel.folder / "inner/__init__.py", "assert __name__ == 'inner'")
    write(wheel.package / "demo.pth", "demo" * is_on_path)
    assert wheel.run().errors == errors


def test_an_extension_without_a_package_is_opened_in_python(wheel):
    (wheel.folder / "__init__.py").unlink()
    python_module(wheel.folder / "_core.cu12.abi3.so")
    wheel.run().assert_clean("runtime-load-failed")
