"""`recipe-lint simulate`, with small C programs."""

import os
import subprocess
import sys

import pytest

from fixtures.cli import run
from fixtures.compiler import library
from fixtures.packages import files_in
from fixtures.simulated import IN_CONTEXT, as_array, cubin, fat_binary, program, runtime
from fixtures.stand_in_gpu import stand_in_driver

pytestmark = pytest.mark.usefixtures("built_simulator")

LAUNCH = """
    void *module, *kernel;
    OK(cuModuleLoadData(&module, code)); OK(cuModuleGetFunction(&kernel, module, "sine"));
    OK(cuLaunchKernel(kernel, 1, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL));
"""
THROUGH_RUNTIME = """
    int count; void *there; char back[6];
    OK(cudaGetDeviceCount(&count)); OK(cudaMalloc(&there, 6L));
    OK(cudaMemcpy(there, "hello", 6L, 4)); OK(cudaMemcpy(back, there, 6L, 4)); OK(cudaFree(there));
    printf("%d %s", count, back);
"""


@pytest.fixture
def with_driver(tmp_path):
    def simulate(body, *options, before="", **more):
        driver = stand_in_driver(tmp_path / "for-linking") / "libcuda.so.1"
        path = program(tmp_path / "program", body, before, links=[driver])
        return run("simulate", *options, "--", path, **more)

    return simulate


def test_the_card_their_number_and_the_driver(with_driver):
    body = """
        int count, cuda, major; char name[32];
        IS(3, cuDeviceGetCount(&count)); OK(cuInit(0)); OK(cuDeviceGetCount(&count));
        OK(cuDriverGetVersion(&cuda)); OK(cuDeviceGetName(name, 32, 0));
        OK(cuDeviceGetAttribute(&major, 75, 0)); IS(101, cuDeviceGetName(name, 32, count));
        printf("%d %s %d %d", count, name, major, cuda);
    """
    result = with_driver(body, "--gpu-arch", "h100", "--gpus", "3", "--driver", "535.104.05")
    assert (result.code, result.out) == (0, "3 Simulated H100 9 12020")
    assert "simulated: 3 x H100 (sm_90)" in result.err and "no number was computed" in result.err
    masked = with_driver(body, "--gpus", "3", "--gpu-arch", "7.5", env={"CUDA_VISIBLE_DEVICES": 2})
    assert masked.out.startswith("1 Simulated T4 7")


def test_memory_is_held_and_has_bounds(with_driver):
    body = """
        char *there, *huge, back[6]; long size;
        OK(cuInit(0)); IS(201, cuMemAlloc_v2(&there, 6L));
    """
    body += f"""{IN_CONTEXT}
        OK(cuMemAlloc_v2(&there, 6L)); OK(cuMemcpyHtoD_v2(there, "hello", 6L));
        OK(cuMemsetD8_v2(there, 'j', 1L)); OK(cuMemcpyDtoH_v2(back, there, 6L));
        IS(1, cuMemcpyHtoD_v2(there + 1, "hello", 6L)); IS(2, cuMemAlloc_v2(&huge, 41L << 30));
        OK(cuMemFree_v2(there)); IS(1, cuMemFree_v2(there));
        IS(1, cuMemcpyDtoH_v2(back, there, 6L));
        printf("%s", back);
    """
    result = with_driver(body)
    assert (result.code, result.out) == (0, "jello")


@pytest.mark.parametrize(
    ("code", "options", "refusal"),
    [
        (fat_binary("sm_70", "sm_80"), ["--gpu-arch", "A10"], None),
        (fat_binary("sm_70", "sm_86"), [], "no code for the A100 (sm_80); the module"),
        (fat_binary("sm_80"), ["--gpu-arch", "Orin"], "no code for the Orin"),
        (fat_binary("sm_100a"), ["--gpu-arch", "B300"], "has sm_100a"),
        (fat_binary("sm_100f"), ["--gpu-arch", "B300"], None),
        (fat_binary("compute_75", ptx=87), ["--gpu-arch", "H100", "--driver", "570"], None),
        (fat_binary("compute_75", ptx=87), ["--driver", "535"], "PTX 8.7 for the A100"),
        (fat_binary("compute_75", "sm_80", ptx=87), ["--driver", "535"], None),
        (cubin(80), [], None),
        (cubin(80, abi=7), [], None),
        (cubin(90), [], "has sm_90"),
        (b"// .target sm_90\n.version 8.0\n.target sm_52\n", [], None),
        (b".version 9.0\n.target sm_80\n", ["--driver", "575"], "supports CUDA up to 12.9"),
        (b".version 8.0\n.target sm_90a\n", ["--gpu-arch", "B200"], "has compute_90a"),
    ],
    ids=range(14),
)
def test_which_code_a_card_takes(code, options, refusal, with_driver):
    result = with_driver(IN_CONTEXT + LAUNCH, *options, before=as_array(code))
    assert result.code == bool(refusal), result
    assert (refusal or "launched: 1 kernel: sine") in result.err


def test_a_module_from_a_file(with_driver, tmp_path):
    (tmp_path / "k.cubin").write_bytes(cubin(80))
    body = 'void *m; OK(cuModuleLoad(&m, "k.cubin")); IS(301, cuModuleLoad(&m, "absent"))'
    assert with_driver(IN_CONTEXT + body, cwd=tmp_path).code == 0
    assert with_driver(IN_CONTEXT + body, "--gpu-arch", "T4", cwd=tmp_path).code == 1


def test_a_refusal_that_the_program_swallows_still_fails_it(with_driver):
    body = IN_CONTEXT + "void *module; IS(209, cuModuleLoadData(&module, code))"
    assert with_driver(body, before=as_array(cubin(90))).code == 1


def test_ptx_text_for_a_later_card_gets_the_status_that_the_real_driver_gives(with_driver):
    text = b".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n\0"
    body = IN_CONTEXT + 'void *module; IS(218, cuModuleLoadData(&module, code)); puts("as real")'
    assert "as real" in with_driver(body, before=as_array(text)).out


def test_what_it_lacks_is_refused_and_named(with_driver):
    body = """
        void *graph, *table, *found; int value;
        IS(801, cuGraphCreate(&graph, 0)); IS(801, cuGetExportTable(&table, "0123456789abcdef"));
        IS(1, cuDeviceGetAttribute(&value, 9999, 0));
        OK(cuGetProcAddress_v2("cuMemAlloc", &found, 12000, 0L, NULL));
        IS(1, found == dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));
    """
    result = with_driver(IN_CONTEXT + body.replace("RTLD_DEFAULT", "NULL"))
    assert result.code == 0, result
    for words in ("cuGraphCreate", "private calls of program", "attribute 9999"):
        assert words in result.err


@pytest.mark.parametrize("flags", [["-Wl,-z,lazy"], ["-Wl,-z,now"], ["-fno-plt"]])
def test_a_shared_runtime_is_stood_in_for_however_it_is_bound(flags, tmp_path):
    options = {"links": [runtime(tmp_path)], "rpath": "$ORIGIN", "flags": flags}
    path = program(tmp_path / "program", THROUGH_RUNTIME, **options)
    before = {name: (tmp_path / name).read_bytes() for name in files_in(tmp_path)}
    assert subprocess.run([path], capture_output=True).returncode == 3
    result = run("simulate", "--gpus", "2", path)
    assert (result.code, result.out) == (0, "2 hello") and "opened: libcudart.so.12" in result.err
    assert before == {name: (tmp_path / name).read_bytes() for name in files_in(tmp_path)}


def test_and_through_dlsym_in_a_child(tmp_path):
    code = f"""if True:
        import ctypes, os
        runtime, count = ctypes.CDLL({str(runtime(tmp_path))!r}), ctypes.c_int()
        print(runtime.cudaGetDeviceCount(ctypes.byref(count)), count.value)
        print(runtime.cudaGraphCreate(), runtime.cudaGetLastError(), runtime.cudaGetLastError())
        print(hasattr(runtime, "cudaMemset"), os.path.exists("/dev/nvidiactl"))
    """
    result = run("simulate", "sh", "-c", '"$0" -c "$1"', sys.executable, code)
    assert result.out.split() == ["0", "1", "801", "801", "0", "False", "True"]


def test_a_registered_kernel_is_traced_to_its_file(tmp_path):
    before = (
        as_array(fat_binary("sm_80")) + "void *__cudaRegisterFatBinary(); static void host() {}"
    )
    body = """
        struct { unsigned x, y, z; } one = {1, 1, 1};
        void *handle = __cudaRegisterFatBinary(code);
        __cudaRegisterFunction(handle, host, "", "mine", -1, 0L, 0L, 0L, 0L, 0L);
        IS(98, cudaLaunchKernel(main, one, one, NULL, 0L, NULL));
        OK(cudaLaunchKernel(host, one, one, NULL, 0L, NULL));
    """
    path = program(tmp_path / "app", body, before, links=[runtime(tmp_path)], rpath="$ORIGIN")
    assert "launched: 1 kernel: mine" in run("simulate", path).err
    assert "app has no code for the H100" in run("simulate", "--gpu-arch", "sm_90", path).err


@pytest.mark.parametrize(("driver", "code"), [("580", 0), ("575", 1)])
def test_a_runtime_that_is_too_new_for_the_driver(driver, code, tmp_path):
    options = {"links": [runtime(tmp_path, 13)], "rpath": "$ORIGIN"}
    result = run(
        "simulate", "--driver", driver, program(tmp_path / "p", THROUGH_RUNTIME, **options)
    )
    assert result.code == code and ("runtime is of CUDA 13" in result.err) == bool(code)


def test_the_stand_ins_hide_no_absent_library_and_no_stub(tmp_path):
    real = runtime(tmp_path)
    path = program(tmp_path / "program", THROUGH_RUNTIME, links=[real], rpath="$ORIGIN")
    library(tmp_path / "libcuda.so.1", "int cuDriverGetVersion() { return 34; }")
    assert "gave 34" in run("simulate", path).out
    real.unlink()
    result = run("simulate", path)
    assert result.code == 127 and "not found: libcudart.so.12" in result.err


def test_it_ends_as_the_command_does_and_leaves_nothing(tmp_path):
    variables = {"TMPDIR": tmp_path}
    result = run("simulate", "sh", "-c", "echo $0; exit 7", "--gpus", env=variables)
    assert (result.code, result.out) == (7, "--gpus\n") and "did not start CUDA" in result.err
    assert run("simulate", "--", "sh", "-c", "kill -9 $$", env=variables).code == 137
    assert os.listdir(tmp_path) == []


def test_a_kernels_name_stays_text(with_driver):
    body = IN_CONTEXT + LAUNCH.replace("sine", r"\033[2J\nno-code\t")
    result = with_driver(body, before=as_array(cubin(80)))
    assert result.code == 0 and "\x1b" not in result.err and "\\x1b[2J" in result.err


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--gpu-arch", "A1000000", "true"], "not a GPU architecture"),
        (["--gpu-arch", "sm_999", "true"], "no card of sm_999"),
        (["--gpu-arch", "gfx942", "true"], "no simulator of ROCm"),
        (["--gpu-arch", "B200", "--driver", "535", "true"], "needs driver 570"),
        (["--driver", "12.2", "true"], "not a driver's release"),
        (["--gpus", "0", "true"], "--gpus"),
        (["--gpus", "17", "true"], "at most 16"),
        (["no-such-command"], "no-such-command"),
        ([], "COMMAND"),
    ],
)
def test_bad_input(words, said):
    result = run("simulate", *words)
    assert result.code == 2 and said in result.err, result


def test_only_the_first_run_needs_a_compiler(tmp_path):
    bare = {"PATH": tmp_path, "CC": "absent"}
    assert run("simulate", "/bin/true", env=bare).code == 0
    result = run("simulate", "/bin/true", env=bare | {"RECIPE_LINT_CACHE": tmp_path})
    assert result.code == 2 and "install gcc or clang" in result.err
