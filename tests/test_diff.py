"""`recipe-lint diff`."""

import json
import shlex
import shutil

import pytest
from markdown_it import MarkdownIt

from fixtures import published, small_jax
from fixtures.channel import ChannelServer, write_channel
from fixtures.cli import lint, run
from fixtures.compiler import extension, library
from fixtures.documented import example
from fixtures.packages import SITE, CondaPackage, write
from recipe_lint.checks.engine.sameness import timeless


def diff(old, new, *options):
    result = lint("diff", old, new, *options)
    assert result.code in (0, 1), result
    return result.code, json.loads(result.out)


def names(changes):
    return [(change["kind"], change["name"]) for change in changes]


def first_loss(text):
    lines = text.splitlines()
    assert lines[3] == "lost:"
    return lines[4]


@pytest.fixture
def old(originals):
    return originals / "jaxlib"


def test_a_build_does_not_differ_from_its_archive(old, jaxlib):
    code, found = diff(old, jaxlib.conda())
    assert (code, found["lost"], found["changed"], found["gained"]) == (0, [], [], [])
    assert found["old"]["size"] == found["new"]["size"] > 0


def test_a_lost_plugin_comes_first_and_fails(old, jaxlib):
    for folder in ("jax_plugins", "jax_cuda12_plugin"):
        shutil.rmtree(jaxlib / SITE / folder)
    result = run("diff", old, jaxlib.extracted())
    assert result.code == 1
    assert "xla_cuda_plugin.so" in first_loss(result.out)
    assert "- GPU architecture sm_80, sm_86, sm_89, sm_90, sm_100" in first_loss(result.out)
    assert "error[pjrt-plugin-missing]" in result.out

    code, found = diff(jaxlib.root, old)
    assert code == 0
    assert ("binary", small_jax.PLUGIN) in names(found["gained"])
    assert "pjrt-plugin-missing" in [each["rule"] for each in found["fixed_findings"]]


def test_a_loss_without_a_new_error_is_shown_and_passes(old, jaxlib):
    stubs = {"cuda": "1", "cudart": "12", "cudnn": "", "nccl": "", "nvshmem": "3"}
    options = {"stubs": stubs, "gpu": ["sm_90", "sm_100", "compute_90"], "links": ["libm.so.6"]}
    small_jax.pjrt(jaxlib / SITE, "$ORIGIN/../../../..", True, **options)
    # That another file has sm_80 does not make up for the backend's loss.
    library(jaxlib / "lib/libkernels.so", gpu=["sm_80"], stubs={"cublas": ""}, rpath="$ORIGIN")
    jaxlib.drop("__glibc", "libcufft").add("__glibc >=2.36", "libcublas-dev")
    code, found = diff(old, jaxlib.extracted())
    assert code == 0, found["new_findings"]
    assert names(found["lost"]) == [
        *(("GPU architecture", gpu) for gpu in ("sm_80", "sm_86", "sm_89")),
        ("dependency", "libcufft"),
        ("version floor", "declared glibc"),
    ]
    assert names(found["gained"]) == [
        ("binary", "lib/libkernels.so"),
        ("opened library", "libcublas.so"),
        ("linked library", "libm.so.6"),
        ("dependency", "libcublas-dev"),
    ]


def test_code_that_serves_the_same_gpus_is_no_loss(jaxlib, tmp_path):
    def build(name, backend, extension):
        small_jax.pjrt(jaxlib / SITE, "$ORIGIN/../../../..", True, gpu=backend)
        library(jaxlib / "lib/libkernels.so", gpu=extension)
        return jaxlib.conda(tmp_path / name)

    before, after = build("a", ["sm_80", "sm_90"], ["sm_80"]), build("b", ["sm_80", "sm_90a"], [])
    code, found = diff(before, after, "--fail-on-loss")
    assert (code, found["lost"], found["gained"]) == (0, [], [])
    assert [each["detail"] for each in found["changed"]] == [
        "no longer sm_90; now also sm_90a",
        "now none",
    ]


@pytest.mark.parametrize(("gpu", "code"), [(["sm_80", "sm_90"], 0), (["sm_90"], 1)])
def test_the_guides_comparison_with_the_last_published_build(jaxlib, tmp_path, gpu, code):
    small_jax.pjrt(jaxlib / SITE, "$ORIGIN/../../../..", True, gpu=["sm_80", "sm_90"])
    write_channel(tmp_path / "channels/conda-forge", [jaxlib])
    small_jax.pjrt(jaxlib / SITE, "$ORIGIN/../../../..", True, gpu=gpu)
    jaxlib.conda(tmp_path / "build_artifacts/linux-64")
    _, command, spec, built, *options = shlex.split(example("guides/feedstock", "--fail-on-loss"))
    with ChannelServer(tmp_path / "channels") as server:
        variables = {"CONDA_CHANNEL_ALIAS": server.url}
        result = run(command, spec, *tmp_path.glob(built), *options, env=variables)
    assert result.code == code, result
    assert ("- GPU architecture sm_80" in result.out) == bool(code)


def test_a_library_that_is_opened_instead_of_linked_is_not_lost(package, tmp_path):
    def build(name, **options):
        library(package / "lib/libdemo.so", rpath="$ORIGIN", **options)
        return package.conda(tmp_path / name)

    package.add("libcufft <12")
    linked = build("linked", links=["libcufft.so.11"])
    source = '#include <dlfcn.h>\nvoid *load(void) { return dlopen("libcufft.so.11", RTLD_NOW); }'
    for opened in (build("stub", stubs={"cufft": "11"}), build("name", source=source)):
        _, found = diff(linked, opened)
        assert names(found["changed"]) == [("linked library", "libcufft.so.11")]
        assert "libcufft" not in str(found["lost"])
    dropped = build("dropped")
    assert (diff(linked, dropped)[0], diff(linked, dropped, "--fail-on-loss")[0]) == (0, 1)


def test_markdown_keeps_a_packages_text_as_text(old, jaxlib):
    library(jaxlib.drop("libcufft-dev") / "lib/`<b>@me.so")
    result = run("diff", old, jaxlib.extracted(), "--format", "markdown")
    page = MarkdownIt().render(result.out)
    assert result.code == 1 and "<code>lib/`&lt;b&gt;@me.so</code>" in page
    assert page.index("<h3>Lost") < page.index("cuda-library-missing") < page.index("<h3>Gained")


def test_only_an_error_that_old_has_not_fails(jaxlib, tmp_path):
    one = jaxlib.drop("libcusolver-dev").conda(tmp_path / "one")
    two = jaxlib.drop("libcufft-dev").conda(tmp_path / "two")
    assert diff(two, one)[0] == 0
    code, found = diff(one, two)
    assert code == 1
    assert ["libcufft" in each["message"] for each in found["new_findings"]] == [True]


def test_an_error_that_can_no_longer_be_judged_is_not_called_fixed(jaxlib, tmp_path):
    before = jaxlib.drop("libcusolver-dev").conda(tmp_path / "before")
    _, found = diff(before, jaxlib.add("mystery 1 cuda*").extracted())
    assert found["fixed_findings"] == []
    assert ("finding", "cuda-library-missing") in names(found["changed"])


def test_python_tags_and_versions_are_no_changes(tmp_path):
    def build(python, version):
        package = CondaPackage(tmp_path / version, version=version)
        site, tag = package / f"lib/python{python}/site-packages", python.replace(".", "")
        module = site / f"demo/_core.cpython-{tag}-x86_64-linux-gnu.so"
        extension(module, flags=["-Wl,-z,execstack"])
        library(package / f"lib/demo-{version}/libdemo.so.{version}")
        return package.add(f"python >={python}").extracted()

    code, found = diff(build("3.11", "1.2"), build("3.12", "2.0.1"))
    assert [each["rule"] for each in found["new"]["findings"]] == ["executable-stack"]
    assert (code, found["lost"], found["gained"], found["fixed_findings"]) == (0, [], [], [])
    assert names(found["changed"]) == [("dependency", "python >=3.11")]


def test_one_of_two_versions_and_a_damaged_file_are_losses(package, tmp_path):
    for name in ("libdemo.so.1", "libdemo.so.2", "libother.so"):
        library(package / "lib" / name)
    before = package.conda(tmp_path / "before")
    (package / "lib/libdemo.so.1").unlink()
    write(package / "lib/libother.so")
    code, found = diff(before, package.extracted())
    lost = {each["name"]: each["detail"] for each in found["lost"] if each["kind"] == "binary"}
    assert code == 1 and set(lost) == {"lib/libdemo.so.1", "lib/libother.so"}
    assert "it is empty" in lost["lib/libother.so"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("a/_x.cpython-313t-x86_64-linux-gnu.so", "a/_x.abi3.so", True),
        ("a.libs/libz-040039e1-0352e75f.so.1.3", "a.libs/libz-83c28eba.so.1", True),
        ("jax_plugins/xla_cuda12/p.so", "jax_plugins/xla_cuda13/p.so", True),
        ("lib/libLLVM-18.so", "lib/libLLVM-19.so", True),
        ("bin/python3.13t", "bin/python3.9", True),
        (f"/nix/store/{'a' * 32}-z-1.2/lib/libz.so", f"/s/{'b' * 32}-z-1.3/lib/libz.so", True),
        ("libmkl_avx2.so.2", "libmkl_avx512.so.2", False),
        ("kernels_sm80.so", "kernels_sm90.so", False),
        ("libcublas.so.12", "libcublasLt.so.12", False),
    ],
)
def test_what_counts_as_the_same_name(one, other, same):
    assert (timeless(one) == timeless(other)) == same


def test_old_may_be_a_channel_spec(jaxlib, tmp_path):
    with ChannelServer(write_channel(tmp_path / "channel", [jaxlib])) as server:
        code, found = diff(f"{server.url}::jaxlib", jaxlib.drop("libcufft-dev").extracted())
    assert (code, names(found["lost"])) == (1, [("dependency", "libcufft-dev")])


def test_a_configuration_inside_old_does_not_excuse_new(jaxlib, tmp_path):
    new = jaxlib.drop("libcufft-dev").conda(tmp_path / "new")
    write(jaxlib / "recipe-lint.yaml", "format: 1\nignore: [cuda-library-missing]\n")
    assert run("diff", jaxlib.add("libcufft-dev").extracted(), new, cwd=jaxlib.root).code == 1


def test_binaries_that_are_not_read_are_said_not_to_be_compared(package):
    package.index["subdir"] = "osx-arm64"
    assert "not compared" in run("diff", package.extracted(), package.root).out
    assert run("diff", package.root, package.root, "--fail-on-loss").code == 2


def test_a_side_that_cannot_be_read_is_named(old, tmp_path):
    result = run("diff", old, write(tmp_path / "new.conda", "text"))
    assert (result.code, result.out) == (2, "") and "new.conda" in result.err


@pytest.mark.real
def test_the_published_jaxlib_against_its_copy_with_no_plugin(tmp_path):
    archive = published.corpus_archive("jaxlib-0.9.2")
    copy = published.editable(archive, tmp_path / "copy")
    for folder in ("jax_plugins", "jax_cuda12_plugin"):
        shutil.rmtree(copy / SITE / folder)
    result = run("diff", archive, copy.extracted())
    assert result.code == 1
    assert "xla_cuda_plugin.so" in first_loss(result.out)


@pytest.mark.real
def test_two_published_python_variants_show_no_loss():
    code, found = diff(
        "conda-forge/linux-64::jaxlib=0.10.2=cpu_py312h02fec33_1",
        published.corpus_archive("jaxlib-0.10.2-cpu"),
    )
    assert ("dependency", "python_abi 3.12.* *_cp312") in names(found["changed"])
    assert (code, found["lost"], found["gained"], found["new_findings"]) == (0, [], [], [])


@pytest.mark.real
def test_one_extension_without_its_code_loses_no_gpu():
    _, found = diff(*map(published.corpus_archive, ("jaxlib-0.9.2", "jaxlib-0.10.2-cuda")))
    assert {kind for kind, _ in names(found["lost"])} == {"version floor"}
    assert ("GPU code", "jax_cuda12_plugin/_triton.so") in names(found["changed"])
