"""The rules on a recipe that has not been built."""

import pytest

from fixtures import small_jax
from fixtures.channel import write_channel
from fixtures.cli import lint, run
from fixtures.compiler import library
from fixtures.packages import SITE, CondaPackage, write

SCRIPT, VARIANTS = "recipe/build.sh", ".ci_support/*"
LIST = "sm_75,sm_80,sm_90,sm_100,compute_120"


def check(feedstock, *options):
    return lint(".", *options, cwd=feedstock.root)


def one_cuda_variant(feedstock, *options):
    return check(feedstock, "-m", ".ci_support/linux_64_py3.11.yaml", *options)


def line_of(finding, feedstock):
    return (feedstock.root / finding["file"]).read_text().splitlines()[finding["line"] - 1].strip()


def test_each_linux_variant_gets_a_report(either):
    found = check(either)
    assert (found.code, found.findings) == (0, [])
    variants = [each["variant"] for each in found.reports]
    assert variants == ["linux_64_cpu", "linux_64_py3.11", "linux_64_py3.12"]
    assert [bool(each["cuda_evidence"]) for each in found.reports] == [False, True, True]
    decided = ("pjrt-plugin-missing", "cuda-tool-missing", "cuda-library-missing")
    decided += ("gpu-arch-missing", "cuda-marker-missing", "cuda-backend-missing")
    assert {found.reports[1]["outcomes"][rule] for rule in decided} == {"passed"}
    assert found.reports[1]["outcomes"]["executable-stack"] == "unchecked"


@pytest.mark.parametrize(
    ("name", "rule", "code"),
    [
        ("libcufft-dev", "cuda-library-missing", 1),
        ("cuda-nvcc-tools", "cuda-tool-missing", 1),
        ("__cuda", "cuda-marker-missing", 0),
    ],
)
def test_a_lost_run_dependency(either, name, rule, code):
    found = one_cuda_variant(either.drop(name))
    (finding,) = found.findings
    assert (found.code, finding["rule"], line_of(finding, either)) == (code, rule, "run:")
    assert f"add {name} to requirements.run" in finding["fix"]


def test_a_fault_of_many_variants_is_printed_once(feedstock):
    result = run(".", cwd=feedstock.drop("libcufft-dev").root)
    assert (result.code, result.out.count("error[")) == (1, 1)
    assert "in 2 of 3 builds: linux_64_py3.11 and linux_64_py3.12" in result.out
    annotations = run(".", "--format", "github", cwd=feedstock.root).out
    assert annotations.count("::error title=cuda-library-missing,file=recipe/meta.yaml,line=") == 1


def test_an_export_provides_unless_it_is_ignored(feedstock):
    feedstock.edit("build:\n  number", "build:\n  ignore_run_exports: [cuda-cudart]\n  number")
    feedstock.drop("cuda-cupti-dev").edit("- nccl", "- zlib")
    fixes = " ".join(each["fix"] for each in one_cuda_variant(feedstock).findings)
    assert "take cuda-cudart out of ignore_run_exports" in fixes
    assert "add cuda-cupti-dev to requirements.run" in fixes
    assert "add nccl to requirements.host" in fixes


def test_the_marker_is_not_needed_where_the_cpu_build_wins(feedstock):
    feedstock.drop("__cuda").edit("200 if has_cuda else 0", "0 if has_cuda else 1")
    assert one_cuda_variant(feedstock).warnings == ["variant-priority"]


@pytest.mark.parametrize(
    ("old", "new", "rule", "line"),
    [
        (",jax-cuda-plugin", "", "pjrt-plugin-missing", "build/build.py"),
        (" dist/jax_cuda*_pjrt*.whl", "", "pjrt-plugin-missing", "pip install"),
        ('!= "None" ]]; then\n  $PY', '== "None" ]]; then\n  $PY', "pjrt-plugin-missing", "pip"),
        ("export JAX_RELEASE", "# export JAX_RELEASE", "metadata-mismatch", "build/build.py"),
    ],
)
def test_a_step_that_the_script_leaves_out(feedstock, old, new, rule, line):
    (finding,) = one_cuda_variant(feedstock.edit(old, new, SCRIPT)).findings
    assert (finding["rule"], finding["file"]) == (rule, SCRIPT)
    assert line in line_of(finding, feedstock)


def test_a_branch_that_the_variant_does_not_settle_is_unchecked(feedstock):
    test = '[[ "${cuda_compiler_version:-None}" != "None" ]]; then\n  $PY'
    found = one_cuda_variant(feedstock.edit(test, "[[ -d dist ]]; then\n  $PY", SCRIPT))
    assert (found.code, found.findings) == (0, [])
    assert "build.sh:14" in found.unchecked("pjrt-plugin-missing")
    assert one_cuda_variant(feedstock, "--select", "pjrt-plugin-missing").code == 2


@pytest.mark.parametrize(
    ("cuda", "archs", "expected"),
    [
        ("12.9", "sm_75,sm_80,compute_90", ("warning", "gpu-arch-missing", "compiles for sm_100")),
        ("12.6", LIST, ("error", "gpu-arch-missing", "cannot compile for sm_100")),
        ("12.9", f"sm_70,{LIST}", ("warning", "known-bad-version", "before Turing")),
        ("12.6", "sm_75,sm_80,compute_90", None),
    ],
)
def test_the_list_has_to_fit_cuda_and_cudnn(feedstock, cuda, archs, expected):
    feedstock.edit("'12.9'", f"'{cuda}'", VARIANTS).edit(LIST, archs, SCRIPT)
    found = one_cuda_variant(feedstock).findings
    assert [(f["severity"], f["rule"]) for f in found] == ([expected[:2]] if expected else [])
    assert not expected or expected[2] in found[0]["message"]


def test_a_cudnn_pin_that_is_too_old_for_the_cuda(feedstock):
    feedstock.edit("'12.9'", "'13.0'", VARIANTS)
    one_cuda_variant(feedstock).assert_clean()
    found = one_cuda_variant(feedstock.edit("'9'", "'9.10'", VARIANTS))
    assert found.errors == ["cuda-version-mismatch"]


def test_demands_are_held_against_each_variant(feedstock):
    assert one_cuda_variant(feedstock, "--gpu-arch", "sm_86").code == 0
    assert one_cuda_variant(feedstock, "--gpu-arch", "sm_70").errors == ["gpu-arch-missing"]
    assert check(feedstock, "--expect", "cuda").code == 1
    assert one_cuda_variant(feedstock, "--require-gpu").code != 0


def test_a_cuda_variant_with_no_cuda(tmp_path):
    recipe = "package: {name: demo, version: 1}\nbuild: {string: cuda129_0}\nrequirements:\n"
    recipe += "  build:\n    - {{ compiler('c') }}\n"
    assert lint(write(tmp_path / "meta.yaml", recipe)).errors == ["cuda-backend-missing"]
    recipe += "    - cuda-nvcc\n"
    assert lint(write(tmp_path / "meta.yaml", recipe)).errors == []


def test_a_gpu_library_in_the_cpu_variant_is_a_note(feedstock):
    feedstock.edit("  run:\n", "  run:\n    - libnpp\n")
    found = check(feedstock, "-m", ".ci_support/linux_64_cpu.yaml")
    assert (found.code, found.finding("dependency-unused")["severity"]) == (0, "note")


def test_packages_in_the_feedstock_are_checked_too(feedstock, jaxlib):
    (jaxlib / f"{SITE}/{small_jax.PLUGIN}").unlink()
    jaxlib.conda(feedstock.root / "build_artifacts/linux-64")
    found = check(feedstock)
    assert (len(found.reports), found.errors) == (4, ["pjrt-plugin-missing"])


def test_the_configuration_beside_the_recipe_is_found(feedstock, jaxlib, tmp_path):
    waiver = "format: 1\nwaivers: {rule: cuda-library-missing, reason: known}\n"
    write(feedstock.drop("libcufft-dev").root / "recipe/recipe-lint.yaml", waiver)
    assert lint(feedstock.root, cwd=tmp_path).code == 0
    built = jaxlib.drop("libcufft-dev").conda()
    assert (lint(built, cwd=feedstock.root).code, lint(built, cwd=tmp_path).code) == (0, 1)


def test_a_recipe_is_refused_where_binaries_are_needed(feedstock, jaxlib):
    assert "needs a built package" in run("graph", feedstock.recipe).err
    assert "no target is one" in run(jaxlib.root, "-m", feedstock.recipe).err


@pytest.mark.usefixtures("no_user_settings")
class TestSolve:
    RECIPE = """\
package: {name: demo, version: 2.0}
build: {string: cuda129_0, script: cmake -DCMAKE_CUDA_ARCHITECTURES=all}
requirements:
  build:
    - cuda-nvcc
  host:
    - fast-fft
  run:
    - __cuda
"""

    @pytest.fixture
    def channel(self, tmp_path):
        """The last demo links cuFFT, and the table does not know what fast-fft exports."""
        names = ("cuda-nvcc", "fast-fft", "slow-fft", "libcufft")
        packages = {name: CondaPackage(tmp_path / name, name, "11.4") for name in names}
        write(packages["fast-fft"] / "info/run_exports.json", '{"weak": ["libcufft >=11"]}')
        library(packages["libcufft"] / "lib/libcufft.so.11")
        before = CondaPackage(tmp_path / "before", build="cuda129_0").add("libcufft")
        library(before / "lib/libdemo.so", links=["libcufft.so.11"], rpath="$ORIGIN")
        return write_channel(tmp_path / "channel", [*packages.values(), before])

    def solve(self, channel, old="", new=""):
        recipe = write(channel.parent / "recipe/meta.yaml", self.RECIPE.replace(old, new))
        return lint(recipe, "--solve", "-c", channel)

    def test_exports_come_from_the_channel(self, channel):
        self.solve(channel).assert_clean("dependencies-unsolvable")

    def test_what_the_last_build_needed(self, channel):
        finding = self.solve(channel, "fast", "slow").finding("cuda-library-missing")
        assert finding["severity"] == "warning"
        assert "demo-1.0-cuda129_0.conda asks for libcufft.so.11" in finding["evidence"]

    @pytest.mark.parametrize("name", ["fast-fft", "__cuda"])
    def test_what_cannot_be_solved(self, channel, name):
        found = self.solve(channel, name, f"{name}\n    - libcufft <11")
        assert "libcufft" in found.finding("dependencies-unsolvable")["message"]
