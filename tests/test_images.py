"""Container images, `--root`, and packed environments."""

import gzip
import json
import os
import shutil
import subprocess
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixtures import small_jax
from fixtures.cli import lint, run
from fixtures.compiler import extension, library
from fixtures.images import HardLink, Image, Link, digest_of, system_files, tar_of, whiteout
from fixtures.packages import SITE, Wheel, files_in, link, write
from fixtures.programs import need
from recipe_lint.binaries.place import Place
from recipe_lint.images.roots import roots_in

VENV, CUDA = "opt/venv", "usr/local/cuda"
LIBRARIES, TOOLS = "cuda-library-missing", "cuda-tool-missing"
REAL_DRIVER = "int ioctl(); int cuInit(void) { return ioctl(); }"


@pytest.fixture
def image(venv, tmp_path):
    """The small JAX with NVIDIA's wheels, on a base."""
    base = Image().run("install the base", {".": system_files(tmp_path / "base")})
    return base.run("pip install jax[cuda12]", {VENV: venv})


@pytest.fixture
def local(venv, tmp_path):
    """The same without those wheels, and a toolkit to put beside it."""
    for path in (venv / SITE).glob("nvidia*"):
        shutil.rmtree(path)
    small_jax.cuda_tools(toolkit := tmp_path / "toolkit")
    for name in small_jax.LIBRARIES:
        small_jax.cuda_library(toolkit / "lib64", name)
    base = Image().run("install the base", {".": system_files(tmp_path / "base")})
    return base.run("pip install jax[cuda12-local]", {VENV: venv}), toolkit


def check(image, tmp_path, *options):
    return lint(image.saved(tmp_path / "image.tar"), *options)


def evidence(result, rule):
    return "\n".join(result.finding(rule)["evidence"])


def test_every_form_gives_one_report(image, tmp_path):
    image.run("the base again", {".": tmp_path / "base"})
    layout = image.layout(tmp_path / "layout")
    forms = [layout, image.layout(tmp_path / "zstd", "zstd"), image.saved(tmp_path / "a", "gzip")]
    forms += [image.saved(tmp_path / "b"), write(tmp_path / "c", tar_of({".": layout}))]
    results = list(map(lint, forms))
    for form, result in zip(forms, results, strict=True):
        result.assert_clean(LIBRARIES, TOOLS, "symbol-missing")
        assert result.out.replace(f"{form}:", "") == results[0].out.replace(f"{layout}:", "")
    assert results[0].report["target"].startswith(f"{layout}:/opt/venv (jaxlib")


def test_as_skopeo_saves_it(image, tmp_path):
    layout, saved = image.layout(tmp_path / "layout"), tmp_path / "saved.tar"
    copy = [need("skopeo"), "--insecure-policy", "copy", "--quiet", f"oci:{layout}"]
    subprocess.run([*copy, f"docker-archive:{saved}:demo:1"], check=True)
    lint(saved).assert_clean(LIBRARIES)


@pytest.mark.parametrize(
    "members",
    [
        whiteout(f"{VENV}/{SITE}/nvidia/cufft"),
        whiteout(f"{VENV}/{SITE}/nvidia/cufft/lib/libcufft.so.11"),
        {f"{VENV}/{SITE}/nvidia/cufft/.wh..wh..opq": ""},
    ],
)
def test_a_layer_that_deletes_cufft(image, tmp_path, members):
    result = check(image.run("TOKEN=hunter2 slim https://me:sesame@example.org", members), tmp_path)
    assert result.errors == [LIBRARIES]
    assert "layer 3 (RUN TOKEN=*** slim https://" in evidence(result, LIBRARIES)
    assert "deleted lib/python3.11/site-packages/nvidia/cufft" in evidence(result, LIBRARIES)
    assert "hunter2" not in result.out and "sesame" not in result.out


def test_a_whiteout_spares_its_own_layer(image, venv, tmp_path):
    folder = f"{SITE}/nvidia/cufft"
    members = {f"{VENV}/{folder}": venv / folder, f"{VENV}/{folder}/.wh..wh..opq": ""}
    check(image.run("reinstall", members), tmp_path).assert_clean(LIBRARIES)


def test_the_images_toolkit_counts_where_the_loader_finds_it(local, tmp_path):
    image, toolkit = local
    unreached = check(image.run("install CUDA", {CUDA: toolkit}), tmp_path)
    assert unreached.errors == [LIBRARIES]
    image.env("LD_LIBRARY_PATH", f"/usr/local/nvidia/lib64:/{CUDA}/lib64")
    check(image, tmp_path).assert_clean(LIBRARIES, TOOLS)


def test_the_loaders_cache_counts(local, tmp_path):
    image, toolkit = local
    shutil.copytree(toolkit, (root := tmp_path / "root") / CUDA)
    write(root / "etc/ld.so.conf", f"/{CUDA}/lib64\n")
    subprocess.run([need("/sbin/ldconfig"), "-r", root], check=True)
    check(image.run("ldconfig", {".": root}), tmp_path).assert_clean(LIBRARIES, TOOLS)


def test_a_base_image_and_a_runtime_image(local, tmp_path):
    image, toolkit = local
    base = check(image.env("LD_LIBRARY_PATH", f"/{CUDA}/lib64"), tmp_path)
    assert sorted(set(base.errors)) == [LIBRARIES, TOOLS]
    assert "takes CUDA from the image" in base.findings[0]["message"]
    runtime = check(image.run("install", {f"{CUDA}/lib64": toolkit / "lib64"}), tmp_path)
    assert runtime.errors == [TOOLS] and "devel" in runtime.finding(TOOLS)["fix"]


def test_a_stub_ahead_of_the_driver(image, tmp_path):
    stub = library(tmp_path / "libcuda.so.1", "int cuInit(void) { return 34; }")
    image.run("install CUDA", {f"{CUDA}/lib64/stubs/libcuda.so": stub})
    image.run("ln -s libcuda.so", {f"{CUDA}/lib64/stubs/libcuda.so.1": Link("libcuda.so")})
    check(image, tmp_path).assert_clean("driver-stub")
    lines = evidence(
        check(image.env("LD_LIBRARY_PATH", f"/{CUDA}/lib64/stubs"), tmp_path), "driver-stub"
    )
    assert "is from layer 4 (RUN ln -s libcuda.so)" in lines
    assert "LD_LIBRARY_PATH is from ENV LD_LIBRARY_PATH=" in lines


def test_a_baked_in_driver(image, tmp_path):
    driver = library(tmp_path / "libcuda.so.1", REAL_DRIVER)
    image.run("apt install cuda-compat", {f"{CUDA}/compat/libcuda.so.1": driver})
    check(image, tmp_path).assert_clean("driver-pinned")
    assert check(image, tmp_path, "--driver", "470").warnings == ["machine-too-old"]
    baked = image.run("apt install libnvidia-compute", {"usr/lib/libcuda.so.1": driver})
    result = check(baked, tmp_path)
    assert result.errors == ["driver-pinned"] and "layer 4" in evidence(result, "driver-pinned")
    ahead = check(image.env("LD_LIBRARY_PATH", f"/{CUDA}/compat"), tmp_path)
    assert (ahead.errors, ahead.warnings) == ([], ["driver-pinned"])


def test_a_toolkit_that_shadows_the_wheels(image, tmp_path):
    """cuDNN has a DT_RUNPATH, which LD_LIBRARY_PATH precedes."""
    part = library(tmp_path / "libcudnn_ops.so.9")
    image.run("apt install libcudnn9", {f"{CUDA}/lib64/{part.name}": part})
    check(image, tmp_path).assert_clean("library-shadowed")
    result = check(image.env("LD_LIBRARY_PATH", f"/{CUDA}/lib64"), tmp_path)
    assert "is from layer 3 (RUN apt install libcudnn9)" in evidence(result, "library-shadowed")


def test_its_own_glibc_counts_and_not_the_machines(image, tmp_path):
    def with_libc(version):
        versions = f"GLIBC_2.2.5 {{ __cxa_finalize; }}; GLIBC_{version} {{ dlopen; }};"
        libc = library(tmp_path / "libc.so.6", "void __cxa_finalize() {}", versions=versions)
        return image.run("install libc", {"usr/lib/x86_64-linux-gnu/libc.so.6": libc})

    wheel = Wheel(tmp_path / "other", "other")
    extension(wheel / "other/_core.so", "int close_range(); int f(void) { return close_range(); }")
    image.run("pip install other", {VENV: wheel.install(tmp_path / "added")})
    only = "--select", "machine-too-old"
    assert check(with_libc("2.36"), tmp_path, *only, "--glibc", "2.17").code == 0
    finding = check(with_libc("2.31"), tmp_path, *only).finding("machine-too-old")
    assert finding["message"] == "other 1.0 needs glibc 2.34 or later, and the machine has 2.31"


def test_every_environment_is_found(image, venv, prefix, tmp_path):
    dist = f"usr/local/{SITE}".replace("site-", "dist-")
    members = {dist: venv / SITE, "opt/conda/envs/a": prefix, "opt/conda/conda-meta/history": ""}
    members |= {f"root/.local/{SITE}": venv / SITE, "root/.cache/uv/env": venv}
    members |= {f"opt/conda/pkgs/a/{SITE}": venv / SITE, "opt/conda/pkgs/a/info/index.json": "{}"}
    result = check(image.run("install more", members), tmp_path)
    stages = {
        x["target"].partition(":")[2].split()[0]: x["stages"]["static"] for x in result.reports
    }
    checked = dict.fromkeys(["/opt/conda/envs/a", "/opt/venv", "/root/.local", "/usr"], "passed")
    assert (result.code, stages) == (0, checked | {"/opt/conda": "skipped"})
    assert check(image, tmp_path, "--package", "absent").code == 2


def test_each_linux_image_of_a_layout(image, tmp_path):
    layout = Image("unknown", "unknown").run("attest", b"{}").layout(tmp_path / "layout")
    assert "no image for Linux" in run(layout).err
    image.layout(layout)
    image.run("rm", whiteout(f"{VENV}/{SITE}/nvidia/cufft")).layout(layout)
    assert [len(each["findings"]) for each in lint(layout).reports] == [0, 1]


def test_an_unpacked_image_is_judged_in_the_same_way(tmp_path):
    root = system_files(tmp_path / "root")
    wheel = Wheel(tmp_path / "demo", "demo")
    extension(wheel / "demo/_ext.so", links=["libcurl.so.4"])
    write(wheel.install(root / VENV) / "pyvenv.cfg")
    ways = [[root], ["--root", root, "/"], ["--root", root, f"/{VENV}"]]
    assert [lint(*way, "--package", "demo").errors for way in ways] == [["library-missing"]] * 3
    library(root / "usr/lib/x86_64-linux-gnu/libcurl.so.4")
    ways.append([write(tmp_path / "exported.tar", tar_of({".": root}))])
    for way in ways:
        lint(*way, "--package", "demo").assert_clean("library-missing")


def test_a_packed_environment_is_a_prefix(prefix, tmp_path):
    def packed():
        return write(tmp_path / "env.tar.gz", gzip.compress(tar_of({".": prefix})))

    lint(packed()).assert_clean(LIBRARIES, TOOLS)
    (prefix / "lib/libcufft.so").unlink()
    assert lint(packed()).findings == lint(prefix).findings != []
    assert lint(packed(), "--runtime").stages[1] == "skipped"


def test_graph_and_diff_take_an_image(image, tmp_path):
    old = image.saved(tmp_path / "old.tar")
    new = image.run("rm", whiteout(f"{VENV}/{SITE}/nvidia/cufft")).saved(tmp_path / "new.tar")
    assert "libcufft.so.11" in run("graph", old).out
    assert [run("diff", old, each).code for each in (old, new)] == [0, 1]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.sif", b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0", "apptainer build --sandbox"),
        (
            "conda-lock.yml",
            "version: 1\nmetadata:\n  content_hash: {}\npackage: []",
            "conda-lock install",
        ),
        ("spec.txt", "# platform: linux-64\n@EXPLICIT\n", "conda create -p ENV --file"),
        ("environment.yml", "name: a\ndependencies:\n  - jax\n", "conda env create"),
        ("requirements-gpu.txt", "jax[cuda12]\n", "pip install -r"),
        ("uv.lock", "version = 1\n[[package]]\n", "uv sync"),
        ("Dockerfile", "FROM debian\n", "docker save"),
        ("source.tar", tar_of({"a/setup.py": ""}), "no conda or Python environment"),
    ],
    ids=lambda each: each[:16],
)
def test_other_files_are_told_what_to_run(tmp_path, name, content, advice):
    result = run(write(tmp_path / name, content))
    assert result.code == 2 and advice in result.err


class TestHostile:
    def test_links_and_whiteouts_reach_nothing_of_this_machine(self, image, venv, tmp_path):
        victim = write(tmp_path / "outside/victim", "kept")
        real = venv / SITE / "nvidia/cufft/lib"
        members = {"a": Link(str(victim.parent)), "a/victim": "lost", "b": Link(str(victim.parent))}
        image.run("a", members | {f"{VENV}/{SITE}/nvidia/cufft/lib": Link(f"/../..{real}")})
        image.run("b", whiteout("b/victim") | {"b/.wh..wh..opq": "", ".wh...": ""})
        saved = image.saved(tmp_path / "image.tar")
        (scratch := tmp_path / "scratch").mkdir()
        assert lint(saved, env={"TMPDIR": scratch}).errors == [LIBRARIES]
        assert (victim.read_text(), os.listdir(scratch)) == ("kept", [])

    @pytest.mark.parametrize(
        ("members", "words"),
        [
            ({"../a": ""}, "leads outside"),
            ({"a/../../.wh.b": ""}, "leads outside"),
            ({"a": HardLink("../etc/passwd")}, "leads outside"),
            ({"a": HardLink("/etc/passwd")}, "hard link to no earlier file"),
            ({"a/" * 200 + "b": ""}, "implausibly long or deep"),
            ({f"{n}/" + "a/" * 120 + "b": "" for n in range(5000)}, "more files than the limit"),
        ],
        ids=range(6),
    )
    def test_members_that_are_refused(self, tmp_path, members, words):
        result = run(Image().run("a", members).layout(tmp_path / "layout"))
        assert result.code == 2 and words in result.err

    def test_a_bomb(self, tmp_path):
        member = tarfile.TarInfo("zeros")
        member.size = 2 << 30
        result = run(Image().run("a", member.tobuf() + bytes(1 << 20)).layout(tmp_path / "layout"))
        assert result.code == 2 and "unpacks to more than the limit" in result.err

    def test_too_many_layers(self, tmp_path):
        image, layer = Image(), tar_of({"a": ""})
        for _ in range(501):
            image.run("a", layer)
        assert "more layers than the limit" in run(image.saved(tmp_path / "image.tar")).err

    @pytest.mark.parametrize("compression", ["", "gzip"])
    def test_a_blob_with_another_digest(self, image, tmp_path, compression):
        layout = image.layout(tmp_path / "layout", compression)
        for blob in sorted(layout.glob("blobs/*/*")):
            content = blob.read_bytes()
            # Each stays a valid file of its kind.
            write(
                blob,
                content + {b"{": b" ", b"\x1f": gzip.compress(b"")}.get(content[:1], bytes(512)),
            )
            result = run(layout)
            assert result.code == 2 and f"its digest, {digest_of(content)}" in result.err
            write(blob, content)

    def test_a_changed_layer_of_dockers_older_format(self, image, tmp_path):
        saved = image.saved(tmp_path / "image.tar")
        write(saved, saved.read_bytes().replace(b"ID=debian", b"ID=ubuntu"))
        assert "layer 1 (RUN install the base) is damaged" in run(saved).err

    def test_an_archive_that_is_cut_short(self, image, tmp_path):
        for compression in ("", "gzip"):
            content = image.saved(tmp_path / "image.tar", compression).read_bytes()
            result = run(write(tmp_path / "cut", content[: len(content) // 2]))
            assert result.code == 2 and "truncated" in result.err

    def test_a_layer_outside_the_layout_is_not_read(self, image, tmp_path):
        write(outside := tmp_path / "outside.tar", image.layers[1])
        with tarfile.open(image.saved(tmp_path / "image.tar")) as tar:
            config = tar.extractfile("config.json").read()
        write(tmp_path / "saved/config.json", config), link(tmp_path / "saved/link", outside)
        for name in ("../outside.tar", str(outside), "link"):
            manifest = [{"Config": "config.json", "Layers": [name]}]
            write(tmp_path / "saved/manifest.json", json.dumps(manifest))
            assert "the image is incomplete" in run(tmp_path / "saved").err


NAMES = st.sampled_from("ab")
# A file, a link, a whiteout, or a folder with more of these. An opaque one hides what was in it.
FOLDERS = st.recursive(
    st.just({}),
    lambda inner: st.dictionaries(
        NAMES | st.just(".wh..wh..opq"), st.sampled_from(["file", "link", "gone"]) | inner
    ),
    max_leaves=6,
)


def members_of(folder, path, text, empty):
    for name, item in folder.items():
        if name.startswith(".") or item == "gone":
            yield (path + (name if name.startswith(".") else f".wh.{name}"), "")
        elif isinstance(item, dict):
            yield path + name, empty
            yield from members_of(item, f"{path}{name}/", text, empty)
        else:
            yield path + name, Link(text) if item == "link" else text


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(FOLDERS, min_size=2, max_size=4))
def test_layers_give_what_umoci_unpacks(tmp_path_factory, layers):
    folder, image = tmp_path_factory.mktemp("layers"), Image()
    (empty := folder / "empty").mkdir()
    for number, layer in enumerate(layers):
        image.run("a", {"top": empty} | dict(members_of(layer, "top/", str(number), empty)))
    layout, root = image.layout(folder / "layout"), folder / "root"
    unpack = [need("umoci"), "raw", "unpack", "--rootless", "--image", f"{layout}:latest", root]
    subprocess.run(unpack, check=True, capture_output=True)
    tree = roots_in(Place("image", str(layout)))[0].tree
    ours = {
        path[1:]: tree.entry(path).target or tree.text(path) for path in tree.files_under("/top")
    }
    paths = {name: root / name for name in files_in(root)}
    assert ours == {
        n: os.readlink(p) if p.is_symlink() else p.read_text() for n, p in paths.items()
    }
