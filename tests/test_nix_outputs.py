"""Any output is a subject: programs, wrappers, split outputs and closures, built by real Nix."""

import json
import os
import subprocess

import pytest

from fixtures import nix_jax, small_jax
from fixtures.cli import lint, run
from fixtures.compiler import compile_c, extension, library
from fixtures.nix_jax import assert_closure_is_nixs
from fixtures.nix_outputs import DRIVER, build, expression
from fixtures.packages import link, write
from fixtures.small_jax import PLUGIN
from recipe_lint.support.cache import cache_folder

SITE = "$out/${sitePackages}"


@pytest.fixture(scope="module")
def nix(tmp_path_factory):
    packages = nix_jax.small(tmp_path_factory.mktemp("nix"))
    yield packages
    packages.store.make_removable()


@pytest.fixture(scope="module")
def cudart(nix):
    return nix.build("cudaPackages.cuda_cudart") / "lib"


@pytest.fixture
def app(tmp_path):
    return compile_c(
        tmp_path / "app",
        "int main(void) {}",
        program=True,
        links=["libcudart.so.12"],
        gpu=["sm_80"],
    )


def opener(path, name, **options):
    source = f'void *dlopen(); int main(void) {{ return !dlopen("{name}", 2); }}'
    return compile_c(path, source, **options)


def starts(program):
    return subprocess.run([program], env={}, capture_output=True).returncode == 0


def only(result, rule):
    assert [each["rule"] for each in result.findings] == [rule], result
    return "{message} => {fix}".format(**result.findings[0])


def test_a_program_needs_no_flag(nix, app, cudart):
    whole, broken = (
        build(nix, "saxpy-1.0", {"$out/bin/app": app}, path) for path in ([cudart], [])
    )
    assert starts(whole / "bin/app") and not starts(broken / "bin/app")
    lint(whole).assert_clean("cuda-backend-missing", "interpreter-missing", "closure-leak")
    assert "cudaPackages.cuda_cudart to buildInputs of saxpy" in only(
        lint(broken), "cuda-library-missing"
    )


def test_a_program_outside_bin(nix, app, cudart):
    def with_run_path(folders):
        move = "mkdir $out/tools; mv $out/bin/app $out/tools; rmdir $out/bin"
        return build(nix, "bench-1.0", {"$out/bin/app": app}, folders, move)

    whole, broken = with_run_path([cudart]), with_run_path([])
    assert starts(whole / "tools/app") and not starts(broken / "tools/app")
    lint(whole).assert_clean("cuda-library-missing")
    assert "libcudart.so.12" in only(lint(broken), "cuda-library-missing")


@pytest.mark.parametrize("name", ["libcuda.so.1", "libnvidia-ml.so.1"])
def test_the_driver_is_reached_and_is_the_users(nix, tmp_path, name):
    files = {"$out/bin/app": opener(tmp_path / "app", name, program=True)}
    lint(build(nix, "top-1.0", files, [DRIVER])).assert_clean("driver-unreachable", "driver-pinned")
    assert "autoAddDriverRunpath" in only(lint(build(nix, "top-1.0", files)), "driver-unreachable")

    real = library(tmp_path / name, "int ioctl(); int call(void) { return ioctl(); }")
    copies = {
        each: build(nix, each, {f"$out/{folder}/{name}": real}) / folder
        for each, folder in (
            ("nvidia-x11-580.65", "lib"),
            ("cuda_compat-12.9", "lib"),
            ("nvml-12.9", "lib/stubs"),
        )
    }
    pinned, compat, stub = (
        lint(build(nix, "top-1.0", files, [x, DRIVER])) for x in copies.values()
    )
    assert "from nvidia-x11 580.65" in only(pinned, "driver-pinned")
    compat.assert_clean("driver-pinned")
    assert "removeStubsFromRunpathHook" in only(stub, "driver-stub")
    lint(build(nix, "top-1.0", files, [DRIVER, copies["nvidia-x11-580.65"]])).assert_clean(
        "driver-pinned"
    )


def test_a_stub_of_another_library(nix, app, cudart, tmp_path):
    stubs = build(
        nix,
        "cudart-12.9-stubs",
        {"$out/lib/stubs/libcudart.so.12": library(tmp_path / "libcudart.so.12")},
    )
    output = build(nix, "saxpy-1.0", {"$out/bin/app": app}, [stubs / "lib/stubs"])
    assert "gets the link-time stub" in only(lint(output), "driver-stub")


@pytest.mark.parametrize("kind", ["script", "binary"])
def test_a_wrapper_serves_only_its_own_program(nix, app, cudart, kind):
    folder = f"${{builtins.storePath {cudart}}}"
    wrap = f"""cat > $out/bin/app <<END
#!/bin/sh
export LD_LIBRARY_PATH={folder}
exec "$out/bin/.app-wrapped" "\\$@"
END"""
    if kind == "binary":
        flags = "-Wl,--dynamic-linker=$(echo ${glibc}/lib/ld-*),-rpath,${glibc}/lib"
        wrap = f"""gcc -w -xc - -o $out/bin/app {flags} <<END
char *doc = "makeCWrapper '$out/bin/.app-wrapped'\\n --prefix 'LD_LIBRARY_PATH' ':' '{folder}'";
int main(int n, char **v) {{
  setenv("LD_LIBRARY_PATH", "{folder}", 1);
  return execv("$out/bin/.app-wrapped", v);
}}
END"""
    files, then = {"$out/bin/.app-wrapped": app}, f"{wrap}\nchmod +x $out/bin/app"
    output = build(nix, "ollama-1.0", files, then=then)
    assert starts(output / "bin/app")
    lint(output).assert_clean("cuda-library-missing")
    output = build(nix, "ollama-1.0", files | {"$out/bin/other": app}, then=then)
    assert not starts(output / "bin/other")
    assert "linked by other, which cannot reach" in only(lint(output), "cuda-library-missing")


def test_the_interpreter_has_to_be_in_the_closure(nix, app, cudart):
    foreign = "patchelf --set-interpreter /lib64/ld-linux-x86-64.so.2"
    output = build(nix, "saxpy-1.0", {"$out/bin/app": app}, [cudart], f"{foreign} $out/bin/app")
    assert "autoPatchelfHook" in only(lint(output), "interpreter-missing")
    nvcc = expression("cuda_nvcc-12.9", {"$out/bin/ptxas": app}, then=f"{foreign} $out/bin/ptxas")
    plugin = f'pluginWith {{ propagated = [ (pjrtWith {{ ptxas = "${{{nvcc}}}/bin/ptxas"; }}) ]; }}'
    said = only(lint(nix.build(f"jaxWith [ jaxlib ({plugin}) ]")), "interpreter-missing")
    assert said.startswith("ptxas cannot start") and said.endswith("of cuda_nvcc")


def test_split_outputs_are_one_package(nix, tmp_path):
    codec = opener(tmp_path / "libav.so", "libcuda.so.1", soname="libav.so", gpu=["sm_80"])
    player = compile_c(tmp_path / "play", "int main(void) {}", program=True, links=[codec])
    files, names = (
        {"$lib/lib/libav.so": codec, "$bin/bin/play": player},
        ("bin", "lib", "out", "doc"),
    )
    for folders, errors in (([DRIVER], []), ([], ["driver-unreachable"])):
        package = expression("ffmpeg-8.0", files, ["$lib/lib", *folders], outputs=names)
        outputs = [nix.build(f"{package}.{name}") for name in names]
        for targets in (outputs[:1], outputs[::-1]):
            result = lint(*targets)
            assert (len(result.reports), result.errors) == (1, errors), result
        assert_closure_is_nixs(nix.store, outputs[0])


def torch(tmp_path, run_path):
    kernels = opener(
        tmp_path / "libtorch_cuda.so", "libnvrtc.so.12", links=["libcudart.so.12"], gpu=["sm_80"]
    )
    files = {
        f"$lib/lib/{name}": library(tmp_path / name)
        for name in ("libc10_cuda.so", "libcaffe2_nvrtc.so")
    }
    files["$lib/lib/libtorch_cuda.so"] = kernels
    files[f"{SITE}/torch/_C.so"] = extension(tmp_path / "_C.so", links=["libtorch_cuda.so"])
    then = f"ln -s $lib/lib {SITE}/torch/lib"
    return expression(
        "python3.11-torch-2.9.0", files, ["$lib/lib", *run_path], then, ("out", "lib")
    )


@pytest.fixture
def nvrtc(nix, tmp_path):
    files = {"$out/lib/libnvrtc.so.12": library(tmp_path / "libnvrtc.so.12")}
    return build(nix, "cuda12.9-cuda_nvrtc-12.9.86-lib", files) / "lib"


def test_torch_has_to_reach_nvrtc(nix, tmp_path, cudart, nvrtc):
    lint(nix.build(torch(tmp_path, [cudart, nvrtc]))).assert_clean("pytorch-backend-missing")
    said = only(lint(nix.build(torch(tmp_path, [cudart]))), "cuda-library-missing")
    assert '"${lib.getLib cudaPackages.cuda_nvrtc}/lib" to appendRunpaths of torch' in said


def test_two_cuda_versions_in_one_python(nix, tmp_path, cudart, nvrtc):
    files = {"$out/lib/libcudart.so.12": library(tmp_path / "libcudart.so.12")}
    older = build(nix, "cuda12.8-cuda_cudart-12.8.90", files) / "lib"
    module = {f"{SITE}/cv2/cv2.so": extension(tmp_path / "cv2.so", links=["libcudart.so.12"])}

    def beside_torch(folder):
        other = expression("python3.11-cv2-1.0", module, [folder])
        return lint(nix.build(f"withPackages [ {torch(tmp_path, [cudart, nvrtc])} {other} ]"))

    assert beside_torch(cudart).findings == []
    assert "same cudaPackages" in only(beside_torch(older), "library-shadowed")


def test_what_cudnn_cannot_reach(nix, tmp_path, nvrtc):
    def with_cudnn(run_path):
        front = library(tmp_path / "libcudnn.so.9", 'char *parts[] = {"libcudnn_graph.so"};')
        files = {
            f"$out/lib/{each.name}": each
            for each in (front, library(tmp_path / "libcudnn_graph.so.9"))
        }
        cudnn = expression("cuda12.9-cudnn-9.10.2-lib", files, ["$out/lib", *run_path])
        folders = f"cudaFolders (cudaPackages // {{ cudnn = {cudnn}; }}) ++ [ driverFolder ]"
        return lint(nix.build(f"jaxOver ({folders})"))

    with_cudnn([nvrtc]).assert_clean("cuda-library-missing")
    assert 'cuda_nvrtc}/lib" to appendRunpaths of cudnn' in only(
        with_cudnn([]), "cuda-library-missing"
    )


def test_what_the_backend_loads_first_is_a_warning(nix, tmp_path):
    blas = {"$out/lib/libcublasLt.so.12": library(tmp_path / "libcublasLt.so.12")}
    blas = expression("cuda12.9-libcublas-12.9.1-lib", blas)
    front = library(tmp_path / "libcudnn.so.9", 'char *parts[] = {"libcudnn_adv.so"};')
    files = {f"$out/lib/{x.name}": x for x in (front, library(tmp_path / "libcudnn_adv.so.9"))}
    cudnn = expression("cuda12.9-cudnn-9.10.2-lib", files, ["$out/lib"])
    packages = f"cudaPackages // {{ cudnn = {cudnn}; libcublas = {blas}; }}"
    folders = f"cudaFolders ({packages}) ++ [ driverFolder ]"

    rnn = extension(tmp_path / "_rnn.so", stubs={"cudnn": "9"})

    def severities(*opened):
        """Of a backend that opens these, beside a module that opens only cuDNN."""
        small_jax.pjrt(tmp_path, "", False, stubs=dict([("cuda", "1"), *opened]))
        script = (
            f"folders=$(patchelf --print-rpath {PLUGIN}); cd $(dirname {PLUGIN}); "
            f"cp ${{{tmp_path / PLUGIN}}} xla_cuda_plugin.so; install ${{{rnn}}} _rnn.so; "
            "patchelf --set-rpath $folders xla_cuda_plugin.so _rnn.so"
        )
        pjrt = f'changed (pjrtWith {{ runPath = {folders}; }}) "{script}"'
        plugin = f"pluginWith {{ runPath = {folders}; propagated = [ ({pjrt}) ]; }}"
        result = lint(nix.build(f"jaxWith [ jaxlib ({plugin}) ]"))
        return [(each["rule"], each["severity"]) for each in result.findings]

    assert severities(("cublasLt", "12")) == [("cuda-library-missing", "warning")]
    assert severities() == [("cuda-library-missing", "error")]
    assert [each["severity"] for each in lint(nix.build(cudnn)).findings] == ["warning"]


def test_lost_run_paths_are_one_finding(nix):
    said = only(lint(nix.build("unchecked")), "cuda-library-missing")
    assert "appendRunpaths of jax-cuda12-plugin" in said and "doCheck" in said


@pytest.mark.parametrize("offset", [0, 1, 2, 3, 2**20 - 17])
def test_a_hash_is_found_at_any_offset(nix, offset):
    write_hash = "basename ${cuda_nvcc} | head -c 32 >> $out/data"
    output = build(nix, "data-1", {}, then=f"head -c {offset} /dev/zero > $out/data; {write_hash}")
    assert str(nix.build("cuda_nvcc")) in nix.store.closure(output)
    assert_closure_is_nixs(nix.store, output)


def test_a_hash_alone_leaks_a_compiler(nix, app, cudart):
    leak = "name=$(basename ${cuda_nvcc}); printf %s- ''${name:0:32} >> $out/bin/app"
    output = build(nix, "saxpy-1.0", {"$out/bin/app": app}, [cudart], leak)
    assert_closure_is_nixs(nix.store, output)
    result = lint(output)
    assert "only because app of saxpy names it" in only(result, "closure-leak")
    assert (result.code, result.findings[0]["file"]) == (0, f"{output}/bin/app")
    used = build(
        nix,
        "saxpy-1.0",
        {"$out/bin/app": app},
        [cudart],
        f"{leak}; ln -s ${{cuda_nvcc}}/bin/ptxas $out/ptxas",
    )
    lint(used).assert_clean("closure-leak")

    lean = build(nix, "saxpy-1.0", {"$out/bin/app": app}, [cudart])
    sides = json.loads(run("diff", lean, output, "--format", "json").out)
    nvcc = (path for path in nix.build("cuda_nvcc").rglob("*") if path.is_file())
    grown = sides["new"]["closure_size"] - sides["old"]["closure_size"]
    assert grown >= sum(path.stat().st_size for path in nvcc) > 0


def test_a_scan_is_kept_only_until_a_file_changes(nix, app, cudart):
    output = build(
        nix, "patched-1.0", {"$out/bin/app": app}, [cudart], "head -c 40 /dev/zero > $out/notes"
    )
    lint(output).assert_clean("closure-leak")
    stored = {path: path.stat().st_ino for path in cache_folder("nix-references").iterdir()}
    lint(output).assert_clean("closure-leak")
    assert stored and stored == {path: path.stat().st_ino for path in stored}
    # It keeps its size, and the date of 1970 that everything in a store has.
    (notes := output / "notes").chmod(0o644)
    with notes.open("r+") as file:
        file.write(nix.build("cuda_nvcc").name[:32])
    os.utime(notes, (1, 1))
    assert "only because notes of patched names it" in only(lint(output), "closure-leak")


def test_a_review_folder(nix, app, tmp_path):
    names = [f"user{number}" for number in range(21)]
    joined = " ".join(f'(consumer "{name}")' for name in names)
    outputs = nix.store.run(
        "nix-build", "--no-out-link", "--expr", nix.scope(f"[ {joined} ]")
    ).split()
    for name, output in zip(names, outputs, strict=True):
        link(tmp_path / "results" / name, output)
    result = lint(tmp_path)
    subjects = [report["packages"][0]["name"] for report in result.reports]
    assert (result.code, sorted(subjects)) == (0, sorted(["jaxlib", *names])), result
    assert any("reported under" in each["reason"] for each in result.reports[-1]["left_out"])
    link(tmp_path / "results/saxpy", build(nix, "saxpy-1.0", {"$out/bin/app": app}))
    page = run(tmp_path, "--format", "markdown")
    assert (page.code, page.out.count("\n### "), page.out.count("\n| `")) == (1, 1, 23)


@pytest.mark.parametrize("name", ["x.narinfo", "x.nar.xz"])
def test_a_file_of_a_binary_cache(name, tmp_path):
    result = run(write(tmp_path / name, "StorePath: /nix/store/x\n"))
    assert result.code == 2 and "nix copy" in result.err


def test_a_library_that_nixpkgs_lacks_is_named(tmp_path):
    write(tmp_path / "site/sitecustomize.py", "import sys; sys.modules['rattler'] = None")
    result = run("conda-forge::jaxlib", env={"PYTHONPATH": tmp_path / "site"})
    assert result.code == 2 and "needs the Python module rattler" in result.err, result
