"""The simulator's C: without warnings, under the sanitizers, and with damaged GPU code."""

import random
import subprocess
from pathlib import Path

import pytest

from fixtures.compiler import SOURCES, concatenated_entry
from fixtures.programs import need
from fixtures.simulated import IN_CONTEXT, as_array, cubin, fat_binary, program
from recipe_lint.runtime.simulation import SimulatedMachine
from recipe_lint.vendors.nvidia import machines
from recipe_lint.vendors.nvidia.archs import GPUS, CudaArch
from recipe_lint.vendors.nvidia.simulator import building

WARNINGS = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]
SANITIZERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
HARNESS = Path(__file__).parent.parent / "fuzz/gpu_code.c"
EVERY_PART = (SOURCES / "simulator_calls.c").read_text()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_it_builds_without_a_warning(compiler, tmp_path, monkeypatch):
    monkeypatch.setattr(
        building, "_compiler", lambda: "gcc" if compiler == "gcc" else need(compiler)
    )
    for name in building.LIBRARIES:
        assert building.build(name, tmp_path, WARNINGS).read_bytes().startswith(b"\x7fELF")


def test_every_part_under_the_sanitizers(tmp_path):
    names = building.DRIVER, building.NVML, building.STAND_INS
    libraries = [building.build(name, tmp_path, SANITIZERS) for name in names]
    before = as_array(fat_binary("sm_80")) + "void *stand_in___cudaRegisterFatBinary();"
    before += f'const char long_name[] = "{"k" * 5000}";'
    path = program(
        tmp_path / "p",
        IN_CONTEXT + "OK(every_part())",
        before + EVERY_PART,
        links=libraries,
        flags=SANITIZERS,
    )
    (journal := tmp_path / "journal").touch()
    variables = machines.settings(machines.played(SimulatedMachine(CudaArch(80), 2)))
    variables |= {"RECIPE_LINT_GPU_JOURNAL": str(journal), "LD_LIBRARY_PATH": str(tmp_path)}
    asan = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    done = subprocess.run([path], env=variables | {"LD_PRELOAD": asan}, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert journal.read_text().count("launched\t") == 2


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """The fuzz harness as a program: it prints, for each file, the cards that take it."""
    path = tmp_path_factory.mktemp("reader") / "reader"
    sources = [HARNESS, building.SOURCES / "gpu_code.c", f"-I{building.SOURCES}"]
    subprocess.run(["gcc", "-DREPLAY", *WARNINGS, *SANITIZERS, *sources, "-o", path], check=True)

    def read(contents):
        files = [path.with_name(str(number)) for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content)
        return subprocess.check_output([path, *files], text=True).splitlines()

    return read


def test_damaged_gpu_code(reader):
    joined = concatenated_entry(["sm_75", "compute_80"])
    seeds = [fat_binary("sm_80", "compute_90", ptx=80), cubin(90), b".version 8.0\n.target sm_80"]
    seeds.append(fat_binary()[:8] + len(joined).to_bytes(8, "little") + joined)
    assert all(reader(seeds))
    rng, damaged = random.Random(0), []
    for content in map(bytearray, seeds * 500):
        for _ in range(rng.randrange(4)):
            content[rng.randrange(len(content))] = rng.choice([0, 1, 48, 255, rng.randrange(256)])
        damaged.append(content[: rng.choice([len(content), rng.randrange(len(content))])])
    assert len(set(reader(damaged))) > len(seeds)


def test_it_agrees_with_the_static_check_on_which_card_runs_what(reader):
    cards = [gpu for gpu in GPUS if gpu.number < 200 and not gpu.only_beside]
    kinds = [(ptx, variant) for ptx in (False, True) for variant in ("", "a", "f")]
    archs = [CudaArch(card.number, *kind) for card in cards for kind in kinds]
    for arch, line in zip(archs, reader([fat_binary(str(each)) for each in archs]), strict=True):
        taken = [card for card in cards if card.version in line.split()]
        assert taken == list(filter(arch.runs_on, cards)), arch
