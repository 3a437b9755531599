"""Render the recipes that published packages carry, and compare with what their build tools made.

python -m benchmarks.rendering [SPEC...]
"""

import re
import sys
from collections import Counter

import yaml

from fixtures import published
from recipe_lint.checks.engine.selection import load_catalog
from recipe_lint.ecosystems.conda.channels.remote_info import remote_info
from recipe_lint.ecosystems.conda.channels.settings import load_settings
from recipe_lint.ecosystems.conda.recipes.embedded import embedded_source
from recipe_lint.ecosystems.conda.recipes.exports import from_table, with_exports
from recipe_lint.ecosystems.conda.recipes.feedstock import unbuilt_package
from recipe_lint.support.errors import CheckError

CUDA_BUILDS = """jaxlib libtorch pytorch torchvision torchaudio tensorflow-base libfaiss faiss
llama.cpp libxgboost liblightgbm bitsandbytes lammps gromacs onnxruntime xformers triton"""
OTHERS = """cupy cupy-core libmagma openmm pycuda ucx nccl cutensor numba numpy scipy pandas
scikit-learn matplotlib-base pillow h5py hdf5 libnetcdf libarrow pyarrow-core libgrpc libprotobuf
libabseil openmpi mpich fftw petsc libopencv ffmpeg vtk-base libgdal-core postgresql libboost
cython llvmlite ml_dtypes jax sympy libcurl zstd libopenblas onednn"""
SPECS = [*(f"{name} * *cuda*" for name in CUDA_BUILDS.split()), *OTHERS.split()]
CUDA_NAME = re.compile(r"cuda-|cudnn|cudatoolkit|libcu(?!rl|ps)|libn[vp]|nccl")


def names(specs: list | None) -> set[str]:
    """Of plain specs, and of rattler-build's records for pins."""
    texts = (s if isinstance(s, str) else next(iter(s.values()))["name"] for s in specs or ())
    return {re.sub("(?<=.)[_.]", "-", re.split("[ <>=!]", text)[0].lower()) for text in texts}


def differences(texts: dict[str, str], index: dict) -> list[str]:
    source = embedded_source(index["name"], {}, texts)
    outputs = [each for variant in source.variants() for each in variant.outputs]
    everyone = [unbuilt_package(each, source.files) for each in outputs]
    package = next((each for each in everyone if each.name == index["name"]), None)
    if not package:
        return ["no output has its name"]
    recipe = package.recipe
    ours = {"build": recipe.tools, "host": recipe.host, "run": recipe.run}
    ours = {key: names([need.text for need in needs]) for key, needs in ours.items()}
    found = [] if package.version == index["version"] else [f"version {package.version}"]
    if "rendered_recipe.yaml" in texts:
        rendered = yaml.safe_load(texts["rendered_recipe.yaml"])["recipe"]
        own = rendered.get("requirements", {})
        for key, listed in ours.items():
            staged = (each.get("requirements", {}) for each in rendered.get("staging_caches", ()))
            theirs = names(own.get(key))
            allowed = theirs.union(*(names(each.get(key)) for each in staged))
            found += [f"{key}: {name}" for name in (theirs - listed) | (listed - allowed)]
    else:
        # conda-build has added the run exports, and has made `build` and `host` whole environments.
        own = yaml.safe_load(texts["meta.yaml"]).get("requirements", {})
        solved = names(own.get("build")) | names(own.get("host"))
        found += [f"not installed: {name}" for name in (ours["build"] | ours["host"]) - solved]
        found += [f"run: {name}" for name in ours["run"] - names(own.get("run"))]
        # What is left has to be an export, and so one of the packages that the build had.
        extra = names(own.get("run")) - ours["run"] - solved
        found += [f"run lacks {name}" for name in extra if not name.startswith(("_", "python-abi"))]
    guessed = with_exports(package, from_table(package, load_catalog()), everyone)
    expected = names(index["depends"]) ^ names([need.text for need in guessed.depends])
    return found + [f"table: {name}" for name in expected if CUDA_NAME.match(name)]


def main(specs: list[str]) -> None:
    counts: Counter[str] = Counter()
    for spec in specs or SPECS:
        try:
            record = published.newest(spec)
        except (IndexError, CheckError):
            print(f"{spec}: not on the channel")
            continue
        info = remote_info(record, load_settings())
        recipe = {k: v for k, v in info.files.items() if k.startswith("info/recipe/")}
        texts = {name.removeprefix("info/recipe/"): text.decode() for name, text in recipe.items()}
        try:
            found = differences(texts, info.index())
        except CheckError as error:
            found = [str(error)]
        tool = "rattler-build" if "recipe.yaml" in texts else "conda-build"
        is_same = all(each.startswith("table: ") for each in found)
        counts[f"{tool}, {'the same' if is_same else 'different'}"] += 1
        counts["the table differs"] += any(each.startswith("table: ") for each in found)
        print(record["fn"], tool, *sorted(found), sep="; ", flush=True)
    print(dict(sorted(counts.items())))


if __name__ == "__main__":
    main(sys.argv[1:])
