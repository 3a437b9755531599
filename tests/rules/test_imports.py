"""What Python code loads first, and the back ends of which it loads only one."""

import subprocess
import sys

import pytest

from fixtures.cli import lint, run
from fixtures.compiler import compile_c, extension, library
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, link, write

DEFINES = "int {}(void) {{ return 1; }}"
CALLS = "int {0}(void); int use(void) {{ return {0}(); }}"
OPENS = '#include <dlfcn.h>\nvoid *load(void) {{ return dlopen("{}", RTLD_NOW); }}'


@pytest.fixture
def env(tmp_path):
    return empty_venv(tmp_path / "env")


@pytest.fixture
def wheel(tmp_path):
    return lambda name, *rest: Wheel(tmp_path / "wheels" / name, name, *rest)


@pytest.fixture
def torch(wheel, env):
    torch = wheel("torch", "2.5.1")
    c10 = library(torch / "torch/lib/libc10.so", DEFINES.format("c10_old"))
    extension(torch / "torch/_C.so", links=[c10], rpath="$ORIGIN/lib")
    write(torch / "torch/version.py", "cuda: Optional[str] = '12.4'\n")
    torch.install(env)
    return torch


@pytest.fixture
def cublas(wheel, env):
    cublas = wheel("nvidia-cublas-cu12", "12.4")
    library(cublas / "nvidia/cublas/lib/libcublas.so.12", DEFINES.format("cublasOld"))
    cublas.install(env)
    return cublas


def glibc_loads(*paths):
    program = "import ctypes, os, sys\nfor p in sys.argv[1:]: ctypes.CDLL(p, os.RTLD_NOW)"
    return (
        subprocess.run([sys.executable, "-c", program, *paths], capture_output=True).returncode == 0
    )


@pytest.mark.parametrize("symbol", ["c10_old", "c10_new"])
def test_an_extension_is_bound_against_the_framework_that_is_imported_first(
    env, wheel, torch, symbol
):
    fast = wheel("fast", "1.0", ["torch<2.6"])
    extension(fast / "fast_cuda.so", CALLS.format(symbol), links=["libc10.so"])
    found = lint(fast.install(env))
    assert [each["packages"][0]["name"] for each in found.reports] == ["torch", "fast"]
    if glibc_loads(env / SITE / "torch/_C.so", env / SITE / "fast_cuda.so"):
        assert (symbol, found.findings) == ("c10_old", [])
        assert found.reports[1]["outcomes"]["library-missing"] == "passed"
    else:
        finding = found.finding("symbol-missing")
        assert "torch 2.5.1" in finding["message"] and "--upgrade fast torch" in finding["fix"]


def test_an_environment_is_checked_whole(env, wheel, torch, cublas):
    library((kernels := wheel("kernels")) / "kernels/libk.so", gpu=["sm_80"])
    library((plain := wheel("plain")) / "plain/libp.so", links=["libabsent.so"])
    found = lint(plain.install(kernels.install(env)))
    assert [each["packages"][0]["name"] for each in found.reports] == ["torch", "kernels"]
    assert found.code == 0 and "plain" in [each["name"] for each in found.reports[0]["left_out"]]
    assert lint(env, "--expect", "cpu").reports[0]["packages"][0]["name"] == "torch"
    assert len(lint(env, "--gpu-arch", "sm_80").reports) == 2 and run("graph", env).code == 0


@pytest.mark.parametrize(
    ("code", "requires", "is_followed"),
    [
        ("ctypes.CDLL(folder + '/libcublas.so.12')", [], True),
        ("", ["cuda-pathfinder"], True),
        ("# libcublas is needed", [], False),
    ],
)
def test_a_preload_in_python_is_followed(env, wheel, cublas, code, requires, is_followed):
    demo = wheel("demo", "1.0", ["nvidia-cublas-cu12", *requires])
    extension(demo / "demo/_core.so", CALLS.format("cublasNew"), links=["libcublas.so.12"])
    write(demo / "demo/__init__.py", code)
    found = lint(demo.install(env))
    assert found.errors == (["symbol-missing"] if is_followed else [])
    assert bool(found.unchecked("cuda-library-missing")) != is_followed


@pytest.mark.parametrize("finder", [["cuda-pathfinder"], []])
def test_a_dependency_has_a_finder_for_what_it_links(env, wheel, cublas, finder):
    core = wheel("core", "1.0", ["nvidia-cublas-cu12", *finder])
    libcore = library(core / "core/libcore.so", links=["libcublas.so.12"])
    demo = wheel("demo", "1.0", ["core"])
    extension(demo / "demo/_core.so", links=[libcore], rpath="$ORIGIN/../core")
    found = lint(demo.install(core.install(cublas.install(env))), "--package", "demo")
    assert found.errors == ["cuda-library-missing"] * (not finder), found


@pytest.mark.parametrize("links", [["libarrow.so"], []])
def test_a_dependency_loads_the_library_that_its_extension_links(env, wheel, links):
    library((arrow := wheel("arrow")) / "arrow/libarrow.so")
    extension(arrow / "arrow/lib.so", links=links, rpath="$ORIGIN")
    extension((demo := wheel("demo", "1.0", ["arrow"])) / "demo/_core.so", links=["libarrow.so"])
    found = lint(demo.install(arrow.install(env)), "--package", "demo")
    assert found.report["outcomes"]["library-missing"] == ("passed" if links else "unchecked")


def test_a_core_is_loaded_before_its_plugins_and_needs_its_compiler(env, wheel):
    triton = wheel("triton", "3.1.0")
    core = library(triton / "triton/_C/libtriton.so", DEFINES.format("dialect"))
    library(triton / "triton/plugins/libplugin.so", CALLS.format("dialect"), links=[core])
    write(triton / "triton/backends/nvidia/lib/libdevice.10.bc", "BC")
    write(triton / "triton/backends/nvidia/include/cuda.h", "int cuInit(unsigned);")
    assert lint(triton.pack(env.parent / "dist")).errors == ["cuda-tool-missing"]
    write(triton / "triton/backends/nvidia/bin/ptxas", "#!/bin/sh\n", executable=True)
    lint(triton.install(env)).assert_clean("library-missing", "cuda-tool-missing")


@pytest.mark.parametrize(("file", "severity"), [("_extra.so", "warning"), ("_C.so", "error")])
def test_a_pack_says_which_extensions_its_import_loads(env, torch, file, severity):
    extension(torch / "torch" / file, links=["libstrange.so.0"])
    assert lint(torch.install(env)).finding("library-missing")["severity"] == severity


@pytest.mark.parametrize("reaching", ["libtensorflow_cc.so.2", "libtensorflow_framework.so.2"])
def test_the_search_starts_from_the_binary_that_calls_dlopen(env, wheel, cublas, reaching):
    def run_path(name):
        return "$ORIGIN" + ":$ORIGIN/../nvidia/cublas/lib" * (name == reaching)

    tensorflow = wheel("tensorflow", "2.15.0", ["nvidia-cublas-cu12"])
    name = "libtensorflow_framework.so.2"
    caller = library(tensorflow / "tensorflow" / name, runpath=run_path(name))
    name = "libtensorflow_cc.so.2"
    library(
        tensorflow / "tensorflow" / name,
        links=[caller],
        stubs={"cublas": "12"},
        runpath=run_path(name),
    )
    assert lint(tensorflow.install(env)).errors == ["cuda-library-missing"] * (reaching == name)


@pytest.mark.parametrize(
    ("version", "has", "errors"),
    [
        ("0.42.0", "124", []),
        ("0.42.0", "123", ["bitsandbytes-backend-missing"]),
        ("0.51.0", "123", []),
        ("0.51.0", "130", ["bitsandbytes-backend-missing"]),
    ],
)
def test_the_selected_alternative_has_to_exist(env, wheel, torch, version, has, errors):
    package = wheel("bitsandbytes", version, ["torch"])
    library(package / f"bitsandbytes/libbitsandbytes_cuda{has}.so")
    library(package / "bitsandbytes/libbitsandbytes_rocm70.so", links=["libhipblas.so.3"])
    assert lint(package.install(env)).errors == errors


@pytest.mark.parametrize(("provider", "code"), [("tensorrt", 0), ("cuda", 1)])
def test_an_alternative_back_end_may_lack_its_library(env, wheel, provider, code):
    package = wheel("onnxruntime-gpu", "1.23")
    file = package / f"onnxruntime/capi/libonnxruntime_providers_{provider}.so"
    library(file, links=["libnvinfer.so.10"], gpu=["sm_80"])
    assert lint(package.install(env)).code == code


def test_a_library_that_is_only_named(tmp_path):
    package = CondaPackage(tmp_path / "demo")
    library(package / "lib/libdemo.so", OPENS.format("libcublas.so.12"), rpath="$ORIGIN")
    found = lint(package.extracted())
    assert (found.code, found.warnings) == (0, ["cuda-library-missing"])
    recipe = "package: {name: demo, version: 1}\nrequirements: {host: [libcublas-dev]}\n"
    write(package / "info/recipe/meta.yaml", recipe)
    assert lint(package.extracted()).errors == ["cuda-library-missing"]
    lint(package.add("libcublas").extracted()).assert_clean()
    write(package / "info/recipe/meta.yaml", recipe + "build: {ignore_run_exports: [libcublas]}\n")
    lint(package.drop("libcublas").extracted()).assert_clean()


def test_a_common_library_that_a_wheel_leaves_to_the_machine(env, wheel):
    library((demo := wheel("demo")) / "demo/libdemo.so", links=["libgomp.so.1", "libEGL.so.1"])
    found = lint(demo.install(env), "--package", "demo")
    assert (found.code, found.warnings) == (0, ["library-missing"])


@pytest.mark.parametrize(("text", "errors"), [("gpu", []), ("cpu", ["file-clobbered"])])
def test_a_library_that_another_package_has_overwritten(env, wheel, text, errors):
    for name, own in [("onnxruntime-gpu", "gpu"), ("onnxruntime", text)]:
        extension((each := wheel(name)) / "onnxruntime/capi/state.so", f'char *build = "{own}";')
        each.install(env)
    found = lint(env)
    assert found.errors == errors
    assert not errors or found.findings[0]["message"].startswith("onnxruntime has overwritten")


@pytest.mark.parametrize(("links", "severity"), [(["libc10.so"], "error"), ([], "warning")])
def test_an_unmet_requirement_on_what_it_links(env, wheel, torch, links, severity):
    extension((vision := wheel("vision", "1.0", ["torch==2.6"])) / "vision/_C.so", links=links)
    found = lint(vision.install(env), "--package", "vision")
    assert found.finding("requirement-unmet")["severity"] == severity


def test_a_frameworks_fault_is_not_told_again_for_its_extension(env, wheel, torch):
    library(torch / "torch/lib/libc10.so", links=["libgone.so.1"], rpath="$ORIGIN")
    extension((fast := wheel("fast", "1.0", ["torch<2.6"])) / "fast.so", links=["libc10.so"])
    found = lint(fast.install(torch.install(env)))
    assert [len(each["findings"]) for each in found.reports] == [1, 0]


@pytest.mark.parametrize("has_part", [True, False])
def test_a_preload_that_fails_names_what_it_lacks(env, wheel, cublas, has_part):
    library(cublas / "nvidia/cublas/lib/libcublas.so.12", links=["libcublasLt.so.12"])
    part = library(cublas / "nvidia/cublas/lib/libcublasLt.so.12")
    demo = wheel("demo", "1.0", ["nvidia-cublas-cu12", "cuda-pathfinder"])
    extension(demo / "demo/_core.so", links=["libcublas.so.12"])
    demo.install(cublas.install(env))
    if not has_part:
        (env / SITE / part.relative_to(cublas.root)).unlink()
    found = lint(env)
    assert found.errors == ["cuda-library-missing"] * (not has_part)
    assert has_part or "libcublasLt.so.12" in found.findings[0]["message"]


def test_another_frameworks_copy_does_not_excuse_a_missing_library(env, wheel, torch, cublas):
    triton = wheel("triton", "2.0")
    library(triton / "triton/lib/libcupti.so.12")
    torch.requires = ["triton", "nvidia-cublas-cu12", "nvidia-cuda-cupti-cu12"]
    extension(torch / "torch/_C.so", links=["libcupti.so.12"])
    found = lint(torch.install(triton.install(env)), "--package", "torch")
    assert "nvidia-cuda-cupti-cu12" in found.finding("cuda-library-missing")["fix"]


def test_an_extension_that_leaves_its_framework_to_the_user(env, wheel):
    extension((fast := wheel("fast")) / "fast.so", links=["libc10.so", "libtorch.so"])
    alone = lint(fast.pack(env.parent / "dist"))
    assert (alone.code, alone.warnings) == (0, ["library-missing"])
    assert "does not depend on pytorch" in alone.findings[0]["message"]
    assert "library-missing" in lint(fast.install(env), "--package", "fast").errors


def test_what_an_undeclared_package_brings_is_not_told_as_well(env, wheel, torch, cublas):
    torch.requires = ["nvidia-cublas-cu12"]
    links, rpath = ["libc10.so", "libcublas.so.12"], "$ORIGIN/nvidia/cublas/lib"
    extension((fast := wheel("fast")) / "fast.so", links=links, rpath=rpath)
    found = lint(fast.install(torch.install(cublas.install(env))), "--package", "fast")
    assert found.warnings == ["dependency-undeclared"]
    assert "from torch" in found.findings[0]["message"]


@pytest.mark.parametrize(("folder", "errors"), [("lib", []), ("moved", ["cuda-library-missing"])])
def test_a_framework_loads_a_library_only_from_a_folder_that_it_names(env, wheel, folder, errors):
    torch = wheel("torch", "2.5.1", ["nvidia-cuda-nvrtc-cu12"])
    extension(torch / "torch/_C.so", links=["libnvrtc.so.12"])
    write(torch / "torch/__init__.py", 'CDLL(join(SITE, "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"))')
    nvrtc = wheel("nvidia-cuda-nvrtc-cu12", "12.4")
    library(nvrtc / f"nvidia/cuda_nvrtc/{folder}/libnvrtc.so.12")
    found = lint(torch.install(nvrtc.install(env)), "--select", "cuda-library-missing")
    assert found.errors == errors


@pytest.mark.parametrize(("links", "errors"), [([], []), (["libc10.so"], ["symbol-missing"])])
def test_a_bridge_takes_its_symbols_from_a_framework_that_it_does_not_link(
    env, wheel, torch, links, errors
):
    demo = wheel("demo", "1.0", ["torch"])
    extension(demo / "demo/_bridge.so", CALLS.format("aoti_torch_get_dim"), links=links)
    assert lint(demo.install(env), "--package", "demo").errors == errors


@pytest.mark.parametrize(
    ("name", "warnings"), [("libomp-855c301a.so.1", []), ("libomp.so.1", ["library-shadowed"])]
)
def test_copies_that_are_named_after_their_content_are_the_same(env, wheel, name, warnings):
    demo = wheel("demo")
    for folder in ("one", "two"):
        library(demo / f"demo/{folder}/{name}")
    extension(demo / "demo/_core.so", links=[name], rpath="$ORIGIN/one:$ORIGIN/two")
    assert lint(demo.install(env), "--package", "demo").warnings == warnings


@pytest.mark.parametrize(("is_linked", "warnings"), [(True, []), (False, ["library-shadowed"])])
def test_hard_links_to_one_file_are_no_copies(env, wheel, is_linked, warnings):
    """uv makes them for equal files, even of different wheels."""
    demo = wheel("demo")
    for folder in ("one", "two"):
        library(demo / f"demo/{folder}/libomp.so.1")
    extension(demo / "demo/_core.so", links=["libomp.so.1"], rpath="$ORIGIN/one:$ORIGIN/two")
    installed = demo.install(env) / SITE / "demo"
    if is_linked:
        (installed / "two/libomp.so.1").unlink()
        (installed / "two/libomp.so.1").hardlink_to(installed / "one/libomp.so.1")
    assert lint(env, "--package", "demo").warnings == warnings


def test_a_wheels_copy_may_win_over_that_of_the_base_python(env, wheel, tmp_path):
    """As in a virtual environment that was made from conda's Python."""
    base, main = tmp_path / "base", DEFINES.format("main") + DEFINES.format("Py_Initialize")
    python = compile_c(
        base / "bin/python3.11", main, program=True, rpath="$ORIGIN/../lib", flags=["-rdynamic"]
    )
    library(base / "lib/libomp.so.1")
    link(env / "bin/python", python)
    write(env / "pyvenv.cfg", f"home = {python.parent}\n")
    demo = wheel("demo")
    own = library(demo / "demo/lib/libomp.so.1")
    extension(demo / "demo/_core.so", links=[own], rpath="$ORIGIN/lib")
    lint(demo.install(env), "--package", "demo").assert_clean("library-shadowed")


@pytest.mark.parametrize(("folder", "is_found"), [("lib", True), ("moved", False)])
def test_an_extension_has_what_its_frameworks_code_loads(env, wheel, torch, folder, is_found):
    torch.requires = ["nvidia-cuda-nvrtc-cu12"]
    write(torch / "torch/__init__.py", 'CDLL(join(SITE, "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"))')
    nvrtc = wheel("nvidia-cuda-nvrtc-cu12", "12.4")
    library(nvrtc / f"nvidia/cuda_nvrtc/{folder}/libnvrtc.so.12")
    extension((fast := wheel("fast")) / "fast.so", links=["libc10.so", "libnvrtc.so.12"])
    found = lint(fast.install(torch.install(nvrtc.install(env))), "--package", "fast")
    assert found.report["outcomes"]["cuda-library-missing"] == ("passed" if is_found else "failed")


@pytest.mark.parametrize("gpu", [(), ["sm_80"]])
@pytest.mark.parametrize(("stem", "severity"), [("libown", "warning"), ("libother", "error")])
def test_one_of_the_libraries_for_different_releases_is_enough(env, wheel, stem, severity, gpu):
    demo = wheel("demo")
    own = library(demo / "demo/libown.so.2")
    library(demo / "demo/libcore2.so", links=[own], rpath="$ORIGIN", gpu=gpu)
    library(demo / "demo/libcore1.so", links=[f"{stem}.so.1"], rpath="$ORIGIN", gpu=gpu)
    found = lint(demo.install(env), "--package", "demo")
    assert found.finding("library-missing")["severity"] == severity


@pytest.mark.parametrize(
    ("name", "severity"), [("libfor{version}.so", "warning"), ("libfor1.so", "error")]
)
def test_so_is_one_of_those_that_code_chooses_from(env, wheel, name, severity):
    demo = wheel("demo")
    library(demo / "demo/libfor2.so")
    library(demo / "demo/libfor1.so", links=["libgone.so.1"])
    code = "import ctypes, os\ndef load(version):\n"
    code += f"    return ctypes.CDLL(os.path.join(os.path.dirname(__file__), f'{name}'))"
    write(demo / "demo/__init__.py", code)
    found = lint(demo.install(env), "--package", "demo")
    assert found.finding("library-missing")["severity"] == severity


@pytest.mark.parametrize(("lacked", "severity"), [(1, "warning"), (2, "error")])
def test_and_one_of_two_extensions_of_one_name(env, wheel, lacked, severity):
    demo = wheel("demo")
    own = library(demo / "demo/new/libown.so.2")
    extension(demo / "demo/new/core.so", links=[own], rpath="$ORIGIN")
    extension(demo / "demo/old/core.so", links=[f"libown.so.{lacked}"])
    found = lint(demo.install(env), "--package", "demo")
    assert found.finding("library-missing")["severity"] == severity


@pytest.mark.parametrize("older", ["none", "in part", "deleted"])
def test_a_build_for_a_cuda_that_is_not_installed_is_not_needed(env, wheel, older):
    demo, parts = wheel("demo", "1.0", ["parts"]), wheel("parts")
    names = {major: [f"libnvrtc.so.{major}", f"libnvJitLink.so.{major}"] for major in (12, 13)}
    installed = names[13] + {"none": [], "in part": names[12][:1], "deleted": names[12]}[older]
    for name in installed:
        library(parts / f"parts/{name}")
    for major in names:
        extension(demo / f"demo/cu{major}/core.so", links=names[major], rpath="$ORIGIN/../../parts")
    demo.install(parts.install(env))
    for name in names[12] if older == "deleted" else ():
        (env / SITE / "parts" / name).unlink()
    found = lint(env, "--package", "demo")
    assert (found.code, "cuda-library-missing" in found.warnings) == (0, older != "none"), found
    providers = {each["provider"] for each in found.report["gpu"]["needs"]}
    assert (providers == {"parts"}) == (older == "none")


def test_with_none_of_them_there_is_no_gpu(env, wheel):
    demo = wheel("demo")
    for number in (1, 2):
        library(demo / f"demo/libcore{number}.so", links=[f"libown.so.{number}"], gpu=["sm_80"])
    assert set(lint(demo.install(env)).errors) == {"library-missing"}


@pytest.mark.parametrize(("floor", "is_told"), [("2_17", True), ("2_36", False)])
def test_an_undeclared_framework_keeps_its_own_glibc_floor(env, wheel, floor, is_told):
    torch = wheel("torch", "2.5.1", (), f"cp311-cp311-manylinux_{floor}_x86_64")
    c10 = library(torch / "torch/lib/libc10.so", CALLS.format("arc4random"))
    extension(torch / "torch/_C.so", links=[c10], rpath="$ORIGIN/lib")
    extension((fast := wheel("fast")) / "fast.so", links=["libc10.so"])
    found = lint(fast.install(torch.install(env)), "--package", "fast")
    assert ("dependency-floor" in [each["case"] for each in found.findings]) == is_told


@pytest.mark.parametrize(("tag", "is_told"), [("manylinux_2_17", True), ("linux", False)])
def test_a_wheel_built_for_this_machine_promises_no_glibc(env, wheel, tag, is_told):
    base = wheel("base", "1.0", (), f"cp311-cp311-{tag}_x86_64")
    core = library(base / "base/libbase.so", CALLS.format("arc4random"))
    fast = wheel("fast", "1.0", ["base<2"])
    extension(fast / "fast.so", links=[core], rpath="$ORIGIN/base")
    found = lint(fast.install(base.install(env)), "--package", "fast")
    assert [each["case"] for each in found.findings] == ["dependency-floor"] * is_told


@pytest.mark.parametrize(
    ("required", "name", "severity"),
    [
        ("nvidia-cufft-cu12", "libcufft.so.11", "error"),
        ("cutensor-cu12", "libcutensor.so.2", "warning"),
    ],
)
def test_only_a_part_of_the_toolkit_shows_that_another_was_forgotten(
    env, wheel, required, name, severity
):
    part, fast = wheel(required), wheel("fast", "1.0", [f"{required}<2"])
    linked = library(part / f"part/{name}")
    extension(fast / "fast.so", links=[linked, "libcublas.so.12"], rpath="$ORIGIN/part")
    found = lint(fast.install(part.install(env)), "--package", "fast")
    assert found.finding("cuda-library-missing")["severity"] == severity


@pytest.mark.parametrize("extra", [[], ['nvidia-nccl-cu12; extra == "nccl"']])
def test_a_collection_does_not_stand_for_a_wheel_that_an_extra_names(env, wheel, cublas, extra):
    toolkit = wheel("cuda-toolkit", "12.9", ['nvidia-cublas-cu12; extra == "cublas"'])
    fast = wheel("fast", "1.0", ["cuda-toolkit[cublas]<13", *extra])
    library(fast / "fast/libfast.so", links=["libnccl.so.2"])
    found = lint(fast.install(toolkit.install(env)), "--package", "fast")
    assert found.errors == ([] if extra else ["cuda-library-missing"]), found


@pytest.mark.parametrize("offers", [True, False])
def test_what_a_dependency_offers_under_an_extra_is_declared(env, wheel, cublas, offers):
    base = wheel("base", "1.0", ['nvidia-cublas-cu12; extra == "cuda"'] * offers)
    rpath = "$ORIGIN/../nvidia/cublas/lib"
    core = library(base / "base/libbase.so", links=["libcublas.so.12"], rpath=rpath)
    extension(
        (fast := wheel("fast", "1.0", ["base<2"])) / "fast.so", links=[core], rpath="$ORIGIN/base"
    )
    found = lint(fast.install(base.install(env)), "--package", "fast")
    assert found.warnings == ([] if offers else ["dependency-undeclared"])
