"""The faults that any CUDA recipe can have, whatever its package."""

import pytest

from fixtures.cli import lint, run
from fixtures.feedstock import variant
from fixtures.packages import write

RECIPE = """\
{% set has_cuda = cuda_compiler_version != "None" %}
package:
  name: demo
  version: 1.0
build:
  number: {{ 200 if has_cuda else 0 }}
requirements:
  build:
    - {{ compiler("cxx") }}
    - {{ compiler("cuda") }}  # [cuda_compiler_version != "None"]
  host:
    - zlib
    - cuda-version {{ cuda_compiler_version }}  # [cuda_compiler_version != "None"]
    - libcublas-dev  # [cuda_compiler_version != "None"]
  run:
    - __cuda  # [cuda_compiler_version != "None"]
"""
ALL = "-DCMAKE_CUDA_ARCHITECTURES=all"
HEALTHY = f"cmake -DUSE_CUDA=ON {ALL}"
BACKEND, ARCH = "cuda-backend-missing", "gpu-arch-missing"


@pytest.fixture
def check(tmp_path):
    def check(script=HEALTHY, *options, old="", new="", cuda="12.9"):
        assert old in RECIPE
        write(tmp_path / "recipe/meta.yaml", RECIPE.replace(old, new) if old else RECIPE)
        write(tmp_path / "recipe/build.sh", f"{script}\n")
        write(tmp_path / ".ci_support/linux_64_cuda.yaml", variant(cuda))
        return lint(tmp_path, *options)

    return check


def answer(found, rule):
    """The severity and case of each finding, or else the rule's outcome."""
    assert all(each["rule"] == rule for each in found.findings), found
    cases = [f"{each['severity']} {each['case']}" for each in found.findings]
    return ", ".join(cases) or found.report["outcomes"][rule]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cmake -DGGML_CUDA=ON", "passed"),
        ("cmake -D WITH_CUDA:BOOL=yes -D PKG_GPU=OFF", "passed"),
        ("cmake -DGMX_GPU=OpenCL -DGMX_GPU=CUDA", "passed"),
        ("export FORCE_CUDA=1; pip install .", "passed"),
        ("FORCE_CUDA=1 pip install .", "passed"),
        ("./configure --with-cuda=$PREFIX/cuda", "passed"),
        ("echo 'build --config=cuda' >> .bazelrc", "passed"),
        ("cmake -DUSE_CUDA=ON a; cmake -DUSE_CUDA=OFF tools", "passed"),
        ("nvcc -shared kernels.cu", "passed"),
        ("cmake -DGGML_CUDA=OFF", "warning switch-off"),
        ("cmake -DUSE_CUDA=ON -DUSE_CUDA=OFF", "warning switch-off"),
        ('A="-DUSE_CUDA=ON"; A="$A -DUSE_CUDA=0"; cmake $A', "warning switch-off"),
        ("echo USE_CUDA=1; export USE_CUDA=0", "warning switch-off"),
        ("./configure --without-cuda", "warning switch-off"),
        ("meson setup -Dcuda=disabled", "warning switch-off"),
        ("NO_CUDA=1 make", "warning switch-off"),
        ("[[ $cuda_compiler_version == 11* ]] && X=ON; cmake -DUSE_CUDA=${X:+ON}", "unchecked"),
        ("A=-DUSE_CUDA=OFF; [ -f a ] && A+=' -DUSE_CUDA=ON'; cmake $A", "unchecked"),
        ("USE_CUDA=1; pip install .", "unchecked"),
        ("cmake -DBUILD_TESTS_CUDA=OFF -DUSE_STATIC_CUDA=OFF", "unchecked"),
        ("pip install .", "unchecked"),
    ],
)
def test_whether_cuda_is_turned_on(check, script, expected):
    assert answer(check(f"{script}\ncmake {ALL}"), BACKEND) == expected


def test_a_switch_that_is_off_fails_a_demand_and_one_that_is_unknown_refuses_it(check):
    scripts = (HEALTHY, HEALTHY.replace("=ON", "=OFF"), f"cmake {ALL}")
    assert [check(each, "--expect", "cuda").code for each in scripts] == [0, 1, 2]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('{{ compiler("cuda") }}', "cmake", "warning no-compiler"),
        ('{{ compiler("cuda") }}', "cuda-toolkit", "passed"),
        ("zlib", "pytorch * cpu*", "warning cpu-framework"),
        ("zlib", "pytorch-cpu", "warning cpu-framework"),
        ("zlib", "pytorch * cuda*", "passed"),
    ],
)
def test_what_cuda_is_built_with(check, old, new, expected):
    assert answer(check(old=old, new=new), BACKEND) == expected


def test_outputs_have_what_the_shared_build_had(check):
    outputs = "outputs:\n  - name: libdemo\n    build: {string: cuda129_0}\nrequirements:"
    found = check(f"{HEALTHY} -DUSE_CUBLAS=ON", old="requirements:", new=outputs)
    assert answer(found, BACKEND) == "passed"


@pytest.mark.parametrize(
    ("cuda", "setting", "expected"),
    [
        ("12.9", "-DCMAKE_CUDA_ARCHITECTURES=all-major", "passed"),
        ("12.9", "-DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS", "passed"),
        ("12.9", "-DCMAKE_CUDA_ARCHITECTURES='75;80;90a;100f;120'", "passed"),
        ("13.5", "-DCMAKE_CUDA_ARCHITECTURES='75;107;100'", "passed"),
        ("12.9", "-DCMAKE_CUDA_ARCHITECTURES=120", "warning unusual"),
        ("12.9", "-DCUDA_ARCH_LIST='7.5;8.0;10.0;12.0+PTX'", "warning unusual"),
        ("12.9", "-DCUDA_ARCH_LIST='7.5;8.0;9.0;10.0'", "warning unusual"),
        ("12.9", "-DCMAKE_CUDA_ARCHITECTURES=75", "warning behind"),
        ("12.9", "-DCMAKE_CUDA_ARCHITECTURES=native", "warning native"),
        ("12.9", "-DCMAKE_CUDA_FLAGS=-arch=native", "warning native"),
        ("12.9", f"-DCMAKE_C_FLAGS=-march=native {ALL}", "passed"),
        ("12.9", "-DCMAKE_CUDA_ARCHITECTURES=ALL", "warning unknown-word"),
        ("12.9", "-DDEMO_CUDA_ARCHITECTURES=All", "unchecked"),
        # CMake takes the list that conda-forge's nvcc has set since 12.8.
        ("12.9", "", "unchecked"),
        ("12.6", "", "warning no-list"),
        ("12.6", "-DKokkos_ARCH_AMPERE80=ON", "unchecked"),
        ("13.0", "-DCMAKE_CUDA_ARCHITECTURES='75;80a;100'", "error refused"),
        ("13.0", "-DCMAKE_CUDA_ARCHITECTURES='75;90f;100'", "error refused"),
        ("12.8", "-DCMAKE_CUDA_ARCHITECTURES='75;100f;120'", "error refused"),
        ("13.0", "-DCMAKE_CUDA_ARCHITECTURES='75;95;100'", "error refused"),
        ("13.0", "-DCMAKE_CUDA_ARCHITECTURES='75;101;100'", "error refused"),
        ("13.0", "-DCMAKE_CUDA_ARCHITECTURES='75;107;100'", "error refused"),
        ("13.6", "-DCMAKE_CUDA_ARCHITECTURES='75;130'", "unchecked"),
    ],
)
def test_which_gpus(check, cuda, setting, expected):
    assert answer(check(f"cmake -DUSE_CUDA=ON {setting}", cuda=cuda), ARCH) == expected


def test_no_list_outside_cmake(check):
    script, torch = "FORCE_CUDA=1 pip install .", {"old": "zlib", "new": "pytorch * cuda*"}
    assert answer(check(script), ARCH) == "note no-list"
    assert answer(check(script, **torch), ARCH) == "warning no-list"
    listed = f"export TORCH_CUDA_ARCH_LIST=$CF_TORCH_CUDA_ARCH_LIST\n{script}"
    assert answer(check(listed, **torch), ARCH) == "passed"


def test_a_demand_is_held_against_the_default_list(check):
    script = "cmake -DUSE_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS"
    codes = [check(script, "--gpu-arch", "V100", cuda=each).code for each in ("12.9", "13.0")]
    assert codes == [0, 1]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", "passed"),
        ("cuda-version {{ cuda_compiler_version }}", "cudnn", "warning unpinned"),
        ("cuda-version {{", "cuda-cudart-dev {{", "passed"),
        ("cuda-version {{ cuda_compiler_version }}", "pytorch * cuda129*", "passed"),
        ("  number:", "  string: cuda126_0\n  number:", "warning minor"),
    ],
)
def test_which_cuda(check, old, new, expected):
    assert answer(check(old=old, new=new), "cuda-version-mismatch") == expected


@pytest.mark.parametrize(
    ("option", "package"),
    [
        ("-DUSE_CUDNN=ON", "cudnn"),
        ("-DCMAKE_C_FLAGS=-lcufft", "libcufft-dev"),
        ("-DUSE_CUDNN=OFF -DDISABLE_NCCL=ON -DUSE_CUBLAS=ON -lcudart", None),
    ],
)
def test_a_library_that_the_script_asks_for(check, option, package):
    fixes = [each["fix"] for each in check(f"{HEALTHY} {option}").findings]
    assert fixes == [f"add {package} to requirements.host"] * bool(package)
    assert check(f"{HEALTHY} {option}", old="zlib", new=package or "zlib").findings == []


def test_a_tool_that_is_only_constrained(feedstock):
    feedstock.drop("cuda-nvcc-tools")
    write(
        feedstock.recipe,
        f"{feedstock.recipe.read_text()}  run_constrained:\n    - cuda-nvcc-tools\n",
    )
    found = lint(feedstock.root, "-m", feedstock.root / ".ci_support/linux_64_py3.11.yaml")
    assert answer(found, "cuda-tool-missing") == "warning constrained"


def test_pycuda_compiles_with_nvcc(check):
    found = check(old="name: demo", new="name: pycuda")
    assert answer(found, "cuda-tool-missing") == "warning usual-in-part"


@pytest.mark.parametrize(
    ("new", "expected", "with_gpu"),
    [
        ("{{ 200 if has_cuda else 0 }}", "passed", "the CUDA build"),
        ("0", "passed", "either build"),
        ("{{ 0 if has_cuda else 100 }}", "warning default", "the CPU build"),
        (
            "9\n  track_features: gpu  # [cuda_compiler_version != 'None']",
            "warning features",
            "the CPU build",
        ),
    ],
)
def test_which_variant_a_user_gets(check, tmp_path, new, expected, with_gpu):
    found = check(old="{{ 200 if has_cuda else 0 }}", new=new)
    said = f"with a GPU, {with_gpu}; without one, the CPU build"
    assert answer(found, "variant-priority") == expected
    assert found.report["remarks"] == [{"label": "installs", "text": said}]
    assert said in run(tmp_path).out


@pytest.mark.parametrize(("bonus", "expected"), [(1, "passed"), (-1, "failed")])
def test_a_variant_is_ranked_against_its_own_sibling(tmp_path, bonus, expected):
    number = f"{{{{ 100 * level | int + ({bonus} if has_cuda else 0) }}}}"
    write(tmp_path / "recipe/meta.yaml", RECIPE.replace("{{ 200 if has_cuda else 0 }}", number))
    write(tmp_path / "recipe/build.sh", f"{HEALTHY}\n")
    write(tmp_path / ".ci_support/linux_64_a.yaml", variant("12.9", level="1"))
    write(tmp_path / ".ci_support/linux_64_b.yaml", variant("None", level="1"))
    write(tmp_path / ".ci_support/linux_64_c.yaml", variant("None", level="3"))
    assert lint(tmp_path).reports[0]["outcomes"]["variant-priority"] == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("if [[ $cuda_compiler_version != 12.6 ]]; then echo No; exit 1; fi", "error default"),
        ("case $cuda_compiler_version in 11.*) ;; *) exit 2 ;; esac", "error default"),
        ("bash $RECIPE_DIR/fails.sh 1", "error default"),
        ("bash $RECIPE_DIR/fails.sh 0", "passed"),
        ("bash $RECIPE_DIR/fails.sh 1 || true", "passed"),
        ("set +e; bash $RECIPE_DIR/fails.sh 1", "passed"),
        ("if [[ $cuda_compiler_version != 12.9 ]]; then exit 1; fi", "passed"),
        ("make || exit 1", "passed"),
        ("for a in 1 2; do make && break; exit 1; done", "passed"),
        ("for a in $(ls); do exit 1; done", "passed"),
        ("make; status=$?; exit $status", "passed"),
        ('source settings; [[ -n "$flavour" ]] || exit 1', "unchecked"),
    ],
)
def test_a_script_that_is_certain_to_fail(check, tmp_path, script, expected):
    write(tmp_path / "recipe/fails.sh", 'if [ "$1" = 1 ]; then exit 1; fi\n')
    assert answer(check(f"{HEALTHY}\n{script}"), "build-script-fails") == expected
