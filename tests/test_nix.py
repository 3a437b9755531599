"""Stores that real Nix builds from the small wheels."""

import shutil
import subprocess

import pytest

from fixtures import nix_jax
from fixtures.cli import lint, run
from fixtures.compiler import compile_c, extension, library
from fixtures.nix_jax import assert_closure_is_nixs
from fixtures.packages import link
from fixtures.programs import need

CUDA_RULES = ("pjrt-plugin-missing", "cuda-library-missing", "cuda-tool-missing", "library-missing")
DRIVER_RULES = ("driver-unreachable", "driver-stub")


@pytest.fixture(scope="module")
def nix(tmp_path_factory):
    # Neither its name nor its place is /nix/store.
    packages = nix_jax.small(tmp_path_factory.mktemp("nix"), store="objects")
    yield packages
    packages.store.make_removable()


@pytest.fixture(scope="module")
def env(nix):
    return nix.build("withPackages [ jax ]")


def copy_closure(nix, path, root):
    """The same store under `root`, as in a chroot store or an unpacked image."""
    store = root / nix.store.folder.relative_to("/")
    store.mkdir(parents=True)
    subprocess.run(["cp", "-al", *nix.store.closure(path), store], check=True)
    subprocess.run(
        [need("find"), root, "-type", "d", "-exec", "chmod", "u+w", "{}", "+"], check=True
    )
    return store


@pytest.mark.parametrize("expression", ["jax", "withPackages [ jax ]"])
def test_split_layout_is_healthy(nix, tmp_path, expression):
    result = lint(nix.build(expression, tmp_path / "result"), env={"PATH": ""})
    result.assert_clean(*CUDA_RULES, *DRIVER_RULES, "symbol-missing", "rpath-leak")
    assert len(result.report["packages"]) == 3
    assert_closure_is_nixs(nix.store, tmp_path / "result")


@pytest.mark.parametrize(("fault", "rule", "binary"), nix_jax.FAULTS)
def test_each_fault_is_one_error(nix, fault, rule, binary):
    output = nix.build(f"withPackages [ faults.{fault} ]")
    result = lint(output, env={"PATH": ""})
    assert (result.code, result.errors) == (1, [rule]), result
    finding = result.finding(rule)
    assert binary in finding["message"]
    assert not any(word in finding["fix"] for word in ("requirements.run", "reinstall", "pip "))
    assert_closure_is_nixs(nix.store, output)


def test_a_cpu_build_is_healthy_unless_cuda_was_meant(nix):
    plain, with_cuda = nix.build("oldJaxlibWithoutCuda"), nix.build("oldJaxlibWithCuda")
    lint(plain).assert_clean("library-missing")
    assert lint(plain, "--expect", "cuda").errors == ["cuda-backend-missing"]
    evidence = "\n".join(lint(with_cuda).finding("cuda-backend-missing")["evidence"])
    assert "has a run path to" in evidence and "ptxas link" in evidence
    lint(with_cuda, "--expect", "cpu").assert_clean()


def test_weak_evidence_claims_nothing(nix):
    lint(nix.build("fromWheel oldJaxlib { append = [ driverFolder ]; }")).assert_clean()
    lint(nix.build("withPackages [ jaxWithoutCuda cudaPackages.libcufft ]")).assert_clean()


def test_a_reference_in_a_text_is_evidence_and_in_the_closure(nix):
    script = "echo ${cudaPackages.libcufft}/lib > $site/jaxlib/paths.py"
    output = nix.build(f'fromWheel oldJaxlib {{ postInstall = "{script}"; }}')
    assert "it refers to" in lint(output).finding("cuda-backend-missing")["evidence"][0]
    assert_closure_is_nixs(nix.store, output)


def test_a_library_that_only_a_text_names_is_out_of_reach(nix):
    folders = 'cudaFolders (removeAttrs cudaPackages [ "libcufft" ]) ++ [ driverFolder ]'
    script = "echo ${cudaPackages.libcufft} > note"
    output = nix.build(f'changed (jaxOver ({folders})) "{script}"')
    # The plugin and the backend each open it, and each needs its own edit.
    found = [each for each in lint(output).findings if each["rule"] == "cuda-library-missing"]
    assert ["cannot reach" in each["message"] for each in found] == [True, True]


def test_a_built_in_backend_uses_the_toolkit_compiled_into_it(nix, tmp_path):
    def build(root):
        source = f'const char *toolkit(void) {{ return "{root}"; }}'
        backend = extension(tmp_path / "xla_extension.so", source, gpu=["sm_80"])
        script = f"cp ${{{backend}}} $site/jaxlib/xla_extension.so # ${{cuda_nvcc}}"
        return nix.build(f'fromWheel oldJaxlib {{ postInstall = "{script}"; }}')

    lint(build(nix.build("cuda_nvcc"))).assert_clean("cuda-tool-missing")
    assert lint(build("/usr/local/cuda")).errors == ["cuda-tool-missing"]


def test_libraries_come_from_the_closures_glibc_and_not_from_usr_lib(nix, tmp_path):
    built = library(tmp_path / "libdemo.so", links=["librt.so.1", "libz.so.1"])
    # It refers to glibc, but has no run path.
    script = f"mkdir $out; cp ${{{built}}} $out/libdemo.so; ln -s ${{glibc}} $out/glibc"
    result = lint(nix.build(f'runCommand "demo-1.0" {{ }} "{script}"'), "--package", "demo")
    finding = result.finding("library-missing")
    assert finding["message"].startswith("libz.so.1 is linked")
    assert "glibc-2.36/lib (the default folders)" in finding["evidence"][-1]


def test_origin_is_the_folder_of_the_link(nix, tmp_path):
    """`..` leaves a linked folder's target, but not a real folder of links."""
    helper = library(tmp_path / "libhelper.so")
    patch = "patchelf --add-needed libhelper.so --set-rpath '$ORIGIN:$ORIGIN/..' jaxlib/_jax.so"

    def environment(folder):
        site = "$out/${sitePackages}"
        script = f"mkdir -p {site}/{folder}; cp ${{{helper}}} {site}/libhelper.so"
        other = f'(runCommand "helper-1" {{ }} "{script}")'
        return nix.build(f'withPackages [ (changed jaxlib "{patch}") {other} ]')

    for folder, is_found in (("other", False), ("jaxlib", True)):
        output = environment(folder)
        code = "import ctypes, jaxlib; ctypes.CDLL(jaxlib.__path__[0] + '/_jax.so')"
        real = subprocess.run([output / "bin/python", "-Bc", code], capture_output=True)
        assert (real.returncode == 0) is is_found, real.stderr
        assert (lint(output).report["outcomes"]["library-missing"] == "passed") is is_found


def test_a_wrapper_may_set_the_library_path(nix, tmp_path):
    paths = "withPropagated [ faults.noDriverFolder ]"
    wrapper = "export LD_LIBRARY_PATH='${driverFolder}'"
    script = nix.build(f'pythonEnv {{ paths = {paths}; wrapper = "{wrapper}"; }}')
    lint(script).assert_clean(*DRIVER_RULES)

    # makeBinaryWrapper's programs describe themselves in a string.
    python, stubs = nix.build("python"), nix.build("stubs")
    text = (
        f"makeCWrapper '{python}/bin/python3' \\\\\\n --prefix 'LD_LIBRARY_PATH' ':' '{stubs}/lib'"
    )
    program = compile_c(tmp_path / "w", f'char *doc = "{text}"; int main() {{}}', program=True)
    replace = "cp -r ${withPackages [ jax ]} $out; chmod u+w $out/bin; "
    replace += f"cp -f ${{{program}}} $out/bin/python3"
    binary = nix.build(f'runCommand "env" {{ inherit stubs; }} "{replace}"')
    assert "wrapper" in "".join(lint(binary).finding("driver-stub")["evidence"])


def test_a_stub_behind_the_driver_is_harmless(nix):
    lint(nix.build('jaxOver (cudaLibPath ++ [ "${stubs}/lib" ])')).assert_clean(*DRIVER_RULES)


def test_any_package_that_opens_the_driver_can_be_named(nix, tmp_path):
    source = '#include <dlfcn.h>\nvoid *driver(void) { return dlopen("libcuda.so.1", 2); }'
    built = library(tmp_path / "libdemo.so", source)
    script = f"mkdir $out/lib; cp ${{{built}}} $out/lib/libdemo.so"
    for folder, errors in (("driverFolder", []), ("", ["driver-unreachable"])):
        output = nix.build(f'patched "demo-1.0" {{ append = [ {folder} ]; }} "{script}"')
        assert lint(output, "--package", "demo", "--expect", "cuda").errors == errors


@pytest.mark.parametrize("second", ["oldJaxlibWithoutCuda", '(changed jaxlib "touch jaxlib/x")'])
@pytest.mark.parametrize("layout", ["{}", "withPackages [ ({}) ]"])
def test_two_jaxlibs(nix, layout, second):
    output = nix.build(layout.format(f"jaxWith [ jaxlib plugin {second} ]"))
    assert "two different jaxlibs" in lint(output).finding("jax-version-skew")["message"]


def test_another_programs_jaxlib_is_no_rival(nix):
    script = (
        "mkdir -p $out/bin; ln -s ${withPackages [ oldJaxlibWithCuda ]}/bin/python $out/bin/tool"
    )
    output = nix.build(f'withPackages [ jax (runCommand "tool-1" {{ }} "{script}") ]')
    lint(output).assert_clean("jax-version-skew")


def test_a_forest_named_like_jaxlib_is_not_taken_for_it(nix):
    script = "mkdir $out; cp -rs ${oldJaxlibWithCuda}/* $out"
    result = lint(nix.build(f'runCommand "jaxlib-0.4.20" {{ }} "{script}"'))
    assert result.errors == ["cuda-backend-missing"]


def test_several_wheels_in_one_output(nix):
    script = "cp -r ${jaxlib}/${sitePackages}/* ${pjrt}/${sitePackages}/* ."
    result = lint(nix.build(f'changed plugin "{script}; rm -r $out/nix-support"'))
    result.assert_clean(*CUDA_RULES, "jax-version-skew")
    assert len(result.report["packages"]) == 3


def test_profiles(nix, env, tmp_path):
    for name, output in (("environment", env), ("bare", nix.build("jax"))):
        nix.store.run("nix-env", "--profile", tmp_path / name, "--install", output)
        lint(tmp_path / name).assert_clean(*CUDA_RULES)
        assert_closure_is_nixs(nix.store, tmp_path / name)


def test_unrelated_outputs_are_listed_and_do_not_count(nix, env, tmp_path):
    results = tmp_path / "results"
    link(results / "jaxlib.doc", nix.build("unrelated"))
    link(results / "logs", nix.build('runCommand "hello-test" { } "touch $out"'))
    assert lint(results).code == 2
    link(results / "python3Packages.jax", env)
    link(results / "python3Packages.jax-cuda12-pjrt", nix.build("pjrt"))
    for targets in ([tmp_path], sorted(results.iterdir())):
        result = lint(*targets)
        assert (result.code, result.findings) == (0, []), result
        stages = [report["stages"]["static"] for report in result.reports]
        assert [stage == "passed" for stage in stages] == [False, False, True, True]


def test_a_store_under_root(nix, env, tmp_path):
    store = copy_closure(nix, env, root := tmp_path / "root")
    # On NixOS the driver folder leads into the store, but not into the closure.
    nix_jax.driver_stub(store / f"{'z' * 32}-driver/lib/libcuda.so.1")
    link(root / "run/opengl-driver", nix.store.folder / f"{'z' * 32}-driver")
    result = link(tmp_path / "results/jax", env)
    for target in (env, store / env.name, result.parent):
        lint(target, "--root", root).assert_clean(*CUDA_RULES, *DRIVER_RULES)
    forgotten = run(store / env.name)
    assert forgotten.code == 2 and f"--root {root}" in forgotten.out + forgotten.err


def error_of(*arguments):
    result = lint(*arguments)
    assert result.code == 2, result
    return result.report["error"]


def test_a_collected_result(nix, tmp_path):
    output = nix.build('runCommand "gone-1" { } "mkdir $out"')
    nix.store.run("nix-store", "--delete", output)
    for target in (link(tmp_path / "result", output), output, tmp_path):
        assert f"nix-store --realise {output}" in error_of(target)


def test_an_output_that_is_named_but_not_built(nix):
    derivation = nix.store.run("nix-instantiate", "--expr", nix.scope("jax"))
    assert f"nix-store --realise {derivation}`" in error_of(f"{derivation}^out")
    assert "nix build nixpkgs#jax" in error_of("nixpkgs#jax")


@pytest.mark.parametrize("name", ["libcusolver", "jaxlib", "glibc"])
def test_an_incomplete_closure(nix, tmp_path, name):
    output = nix.build("jax")
    (gone,) = copy_closure(nix, output, tmp_path).glob(f"*-{name}-*")
    shutil.rmtree(gone)
    message = error_of(output, "--root", tmp_path)
    assert "incomplete" in message and gone.name in message and "nix copy" in message


def test_a_path_that_is_only_mentioned_is_no_gap(nix):
    script = f"mkdir $out/bin; echo 'see {nix.store.folder}/{'z' * 32}-example' > $out/bin/help"
    output = nix.build(f'changed jax "{script}"')
    lint(output).assert_clean(*CUDA_RULES)
    assert_closure_is_nixs(nix.store, output)


def test_guix_has_no_driver_folder(tmp_path):
    guix = nix_jax.small(tmp_path, store="gnu/store")
    result = lint(guix.build("faults.noDriverFolder"))
    guix.store.make_removable()
    result.assert_clean(*CUDA_RULES)
    assert result.report["outcomes"]["driver-unreachable"] == "not-applicable"


def test_a_hash_in_a_folders_name_makes_no_store(venv):
    moved = venv.rename(venv.with_name(f"{'0a' * 16}-venv"))
    lint(moved).assert_clean("dependency-undeclared")


@pytest.mark.parametrize("route", ["nixGL", "NixOS"])
def test_the_runtime_stage_keeps_the_route_to_the_driver(nix, tmp_path, route):
    """The stand-in driver's own error code shows that the probe reached it."""
    folder = tmp_path / "opengl-driver/lib"
    library(folder / "libcuda.so.1", "int cuInit(unsigned flags) { return 999; }")
    if route == "nixGL":
        result = lint(nix.build("jax"), "--runtime", env={"LD_LIBRARY_PATH": folder})
    else:
        result = lint(nix.build(f'jaxOver ([ "{folder}" ] ++ cudaLibPath)'), "--runtime")
    assert "error 999" in result.report["details"]["device"]
