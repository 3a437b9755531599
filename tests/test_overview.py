"""A report leads with what it found, and says once what every such target leaves unchecked."""

from fixtures import small_jax
from fixtures.cli import lint, run


def test_a_clean_report(jaxlib):
    lines = [" ".join(line.split()) for line in run(jaxlib.conda()).out.splitlines()]
    assert lines[0].endswith(".conda: a CUDA 12.9 build")
    assert lines[1:3] == [f"backend {small_jax.PLUGIN}", "GPU code sm_80, sm_90, compute_90"]
    assert lines[3].startswith("needs cuDNN, cuFFT,") and lines[3].endswith("libdevice, ptxas")


def test_the_standing_line_is_once_for_a_run_and_a_specific_one_stays(jaxlib, package):
    small_jax.library(package / "lib/libdemo.so", links=["libwidget.so.1"], rpath="$ORIGIN")
    lines = run(jaxlib.conda(), package.add("widget").conda()).out.splitlines()
    specific, standing = (x for x in lines if x.startswith(("Undecided", "Not checked")))
    assert "libwidget.so.1" in specific
    assert "whether it can be installed" in standing and "whether it starts" in standing


def test_providers_in_json(venv):
    next(venv.rglob("libcufft.so.11")).unlink()
    gpu = lint(venv).report["gpu"]
    needs = {each["name"]: (each["provider"], each["from_machine"]) for each in gpu["needs"]}
    assert (gpu["version"], gpu["backends"]) == ("12", [small_jax.PLUGIN])
    assert needs["cuDNN"] == ("nvidia-cudnn-cu12", False)
    assert needs["cuFFT"] == (None, False)
    assert needs["the CUDA driver"] == (None, True)


def test_only_what_is_known_to_be_absent_is_not_found(jaxlib):
    jaxlib.drop("libcufft", "libcufft-dev")
    assert "cuFFT (not found)" in run(jaxlib.conda()).out
    jaxlib.index["constrains"] = ["libcufft-dev"]
    assert "cuFFT (optional or unchecked)" in run(jaxlib.conda()).out


def test_a_cpu_build_has_no_gpu_rows(tmp_path):
    assert lint(small_jax.cpu_jaxlib(tmp_path / "cpu").conda()).report["gpu"] is None
