"""The simulator against NVIDIA's published headers and compiler."""

import re
import subprocess
import zipfile

import pytest
import yaml

from fixtures import published
from fixtures.cli import run
from fixtures.packages import site_of
from fixtures.simulated import IN_CONTEXT, as_array, program
from fixtures.stand_in_gpu import stand_in_driver
from recipe_lint.vendors.nvidia.simulator.building import SOURCES

pytestmark = pytest.mark.real

WHEELS = {
    11: ["nvidia-cuda-runtime-cu11==11.8.89"],
    12: ["nvidia-cuda-runtime-cu12==12.9.79"],
    13: ["nvidia-cuda-runtime==13.0.96"],
}
SHARED = ["nvidia-cuda-crt==13.0.88", "nvidia-nvml-dev==13.0.87"]
HEADERS = (
    "stddef.h",
    "stdint.h",
    "cuda.h",
    "cuda_runtime_api.h",
    "nvml.h",
    "cudnn_graph.h",
    "cupti_version.h",
)
THEIRS = "".join(f"#include <{name}>\n" for name in HEADERS)
API = (SOURCES / "api.h").read_text()


@pytest.fixture(scope="module")
def wheels():
    return site_of(published.environment("pip-cuda12")) / "nvidia"


@pytest.fixture(scope="module")
def includes(tmp_path_factory, wheels):
    """By major: gcc's options."""

    def unpacked(requirement):
        folder = tmp_path_factory.mktemp("headers")
        with zipfile.ZipFile(published.wheel(requirement)) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if "/include/" in name])
        return next(folder.rglob("include"))

    shared = [*map(unpacked, SHARED), wheels / "cudnn/include", wheels / "cuda_cupti/include"]
    return {n: [f"-I{x}" for x in (*map(unpacked, own), *shared)] for n, own in WHEELS.items()}


def gcc(source, *options):
    command = ["gcc", "-D_GNU_SOURCE", f"-I{SOURCES}", "-Wno-deprecated-declarations", "-Werror"]
    done = subprocess.run(
        [*command, *options, "-xc", "-"], input=source, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr[:3000]


def printed(start, expressions, options, folder):
    lines = "".join(f'printf("%ld\\n", (long)({each}));' for each in expressions)
    gcc(f"{start}#include <stdio.h>\nint main(void) {{ {lines} }}", *options, f"-o{folder}/a")
    values = map(int, subprocess.check_output([folder / "a"]).split())
    return dict(zip(expressions, values, strict=True))


def test_every_function_has_the_published_signature(includes):
    """Each file is compiled with NVIDIA's declarations in place of ours."""
    folders = (option.removeprefix("-I") for option in includes[13])
    crt = subprocess.check_output(
        ["find", *folders, "-path", "*/crt/*.h", "-exec", "cat", "{}", "+"]
    )
    # These are in headers for C++, with default arguments.
    pattern = r"(\w+\**) +CUDARTAPI +(__cuda(?!RegisterTex|RegisterSurf)\w+)\s*(\([^)]*\))\s*;"
    found = re.findall(pattern, crt.decode(errors="replace"))
    hidden = "".join(f"{a} {b}{re.sub(r' *= *[01]', '', c)};\n" for a, b, c in found)
    options = ["-fsyntax-only", "-DSIMULATOR_API_H", "-D__CUDA_API_VERSION_INTERNAL"]
    options += ["-DNVML_NO_UNVERSIONED_FUNC_DEFS", '-DSTAND_INS=""', *includes[13]]
    defined = []
    for file in sorted(SOURCES.glob("*.c")):
        names = re.findall(
            r"(?m)^[a-zA-Z][\w *]*[ *]((?:stand_in_|cu|nvml)\w+)\(", file.read_text()
        )
        # Those of earlier majors differ only in their structure, which the next test has.
        real = {name: re.sub(r"stand_in_(\d+_)?|(?<=Properties)_v2", "", name) for name in names}
        declared = "".join(f"__typeof__({theirs}) {ours};\n" for ours, theirs in real.items())
        gcc(f'{THEIRS}{hidden}{declared}#include "{file}"\n', *options)
        defined += names
    assert len(defined) > 150


def test_every_number_and_field(includes, tmp_path):
    expressions = re.findall(r"(\w+) = \d+", API)
    structures = re.findall(r"typedef struct[ \w]*\{([^}]*)\} (\w+);", API)
    structures += (
        (body, name) for name, body in re.findall(r"(?m)^(struct \w+) \{([^}]*)\};", API)
    )
    for body, name in structures:
        for field in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body):
            expressions += f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"
    ours = printed('#include "api.h"\n', expressions, [], tmp_path)
    assert len(ours) > 120 and ours == printed(THEIRS, expressions, includes[13], tmp_path)


def test_the_numbers_of_attributes(includes, tmp_path):
    attributes = yaml.safe_load((SOURCES.parent / "machines.yaml").read_text())["attributes"]
    ours = {f"CU_DEVICE_ATTRIBUTE_{name}": number for name, (number, _) in attributes.items()}
    assert ours == printed(THEIRS, list(ours), includes[13], tmp_path)


@pytest.mark.parametrize("major", WHEELS)
def test_the_layout_of_device_properties(major, includes, tmp_path):
    source = (SOURCES / "runtime_properties.c").read_text()
    fields = re.findall(r"FIELD\((\S+), (\d+), (\d+),", source)
    ours = {f"offsetof(struct cudaDeviceProp, {x[0]})": int(x[1 + (major > 12)]) for x in fields}
    sizes = re.search(r"sizes\[\] = \{(.*)\}", source)[1].split(",")
    ours["sizeof(struct cudaDeviceProp)"] = int(sizes[major - 11])
    start = "#include <cuda_runtime_api.h>\n"
    assert len(ours) > 20 and ours == printed(start, list(ours), includes[major], tmp_path)


@pytest.mark.parametrize(
    ("arch", "runs_on", "not_on"),
    [("sm_80", "A10", "H100"), ("sm_100a", "B200", "B300"), ("sm_120", "GB10", "B200")],
)
def test_what_the_real_ptxas_makes(arch, runs_on, not_on, wheels, tmp_path):
    (ptx := tmp_path / "k.ptx").write_text(
        f".version 8.8\n.target {arch}\n.address_size 64\n.visible .entry k() {{ ret; }}\n"
    )
    ptxas = wheels / "cuda_nvcc/bin/ptxas"
    subprocess.run([ptxas, f"-arch={arch}", ptx, "-o", tmp_path / "k.cubin"], check=True)
    code = as_array((tmp_path / "k.cubin").read_bytes())
    body = IN_CONTEXT + "void *module; OK(cuModuleLoadData(&module, code))"
    path = program(
        tmp_path / "p", body, code, links=[stand_in_driver(tmp_path / "d") / "libcuda.so.1"]
    )
    assert run("simulate", "--gpu-arch", runs_on, path).code == 0
    assert f"has {arch}" in run("simulate", "--gpu-arch", not_on, path).err
