"""How far published packages get on the simulated GPU, and what the init step costs.

python -m benchmarks.simulated [cost | NAME...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import run_once
from fixtures import published
from fixtures.cli import COMMAND, lint
from recipe_lint.support.cache import cache_home

# By package: who installs it, from what, and a program of its own or else Python code.
PACKAGES = {
    "jaxlib": ("conda", ["jaxlib ==0.7.2 cuda12*", "jax ==0.7.2"], "import jax; jax.numpy.ones(3)"),
    "jax": ("pip", ["jax[cuda13]==0.10.2"], "import jax; jax.numpy.ones(3)"),
    "llama.cpp": ("conda", ["llama.cpp * cuda129*"], ["llama-cli", "--list-devices"]),
    "gromacs": ("conda", ["gromacs * nompi_cuda*"], ["gmx", "--version"]),
    "faiss": (
        "conda",
        ["faiss * *cuda*", "mkl <2026"],
        "import faiss; assert faiss.get_num_gpus(); "
        "faiss.GpuIndexFlatL2(faiss.StandardGpuResources(), 8)",
    ),
    "xgboost": (
        "pip",
        ["xgboost"],
        "import xgboost as x; x.train({'device': 'cuda'}, x.DMatrix([[1], [2]], [0, 1]), 1)",
    ),
    "pyarrow-core": (
        "conda",
        ["pyarrow-core * *cuda"],
        "from pyarrow import cuda as c; "
        "assert c.Context().buffer_from_data(b'a').to_pybytes() == b'a'",
    ),
    "pycuda": (
        "conda",
        ["pycuda"],
        "import pycuda.autoinit, pycuda.gpuarray as g, numpy as n; "
        "assert g.to_gpu(n.ones(2)).get()[1]",
    ),
    "openmm": (
        "conda",
        ["openmm"],
        "import openmm as m; s = m.System(); s.addParticle(1); "
        "m.Context(s, m.VerletIntegrator(1), m.Platform.getPlatformByName('CUDA'))",
    ),
    "cuda-core": (
        "pip",
        ["cuda-core[cu12]"],
        "from cuda.core import Device; d = Device(); d.set_current(); d.create_stream().sync()",
    ),
    "nvidia-ml-py": (
        "pip",
        ["nvidia-ml-py"],
        "import pynvml as n; n.nvmlInit(); n.nvmlDeviceGetName(n.nvmlDeviceGetHandleByIndex(0))",
    ),
    "warp-lang": ("pip", ["warp-lang"], "import warp; warp.zeros(4, device='cuda').numpy()"),
    "taichi": ("pip", ["taichi"], "import taichi as t; t.init(t.cuda, enable_fallback=False)"),
    "ctranslate2": (
        "pip",
        ["ctranslate2"],
        "import ctranslate2 as c; assert c.get_cuda_device_count()",
    ),
    "torchvision": (
        "pip",
        ["torchvision", "torch==2.14.1"],
        "import torch, torchvision as v; "
        "v.ops.roi_align(torch.ones(1, 1, 4, 4).cuda(), [torch.ones(1, 4).cuda()], 2)",
    ),
}


def examine(name: str, prefix: Path) -> None:
    installer, specs, use = PACKAGES[name]
    if installer == "conda":
        published.install_conda(prefix, [*specs, "cuda-version 12.9.*"])
    else:
        published.install_pip(prefix, specs)
    checked = lint(prefix, "--package", name, "--runtime")
    print(checked.report["target"].rpartition("(")[2][:-1], *checked.report["stages"].values())
    print("  init:", checked.init[1])
    for finding in checked.findings:
        if finding["rule"].startswith("runtime"):
            print(f"  {finding['severity']}: {finding['message']}")
    program, *words = ["python", "-c", use] if isinstance(use, str) else use
    variables = {"JAX_PLATFORMS": "cuda", "CONDA_PREFIX": prefix, "HOME": prefix.parent}
    variables["RECIPE_LINT_CACHE"] = cache_home().parent
    command = [*COMMAND, "simulate", prefix / "bin" / program, *words]
    options = {"cwd": prefix.parent, "capture_output": True, "text": True}
    done = subprocess.run(command, env=os.environ | variables, **options)
    said = [line[:200] for line in done.stderr.splitlines() if "recipe-lint: opened" not in line]
    print(f"  simulate: exit {done.returncode}", *said[-5:], sep="\n    ", flush=True)


def cost(repeats: int = 5) -> None:
    """For one card: the difference that the step makes to a run, in alternating rounds."""
    environments = {
        "jax": [published.environment(each) for each in ("conda-0.9.2", "pip-cuda12")],
        **{
            module: [published.framework(name)]
            for name, (_, module) in published.FRAMEWORKS.items()
        },
    }
    for module, prefix in ((m, each) for m, prefixes in environments.items() for each in prefixes):
        name = next((n for n, x in published.FRAMEWORKS.items() if x[1] == module), module)
        check = [*COMMAND, prefix, "--package", name, "--runtime", "--gpu-arch", "A100"]
        commands = [prefix / "bin/python", "-c", f"import {module}"], check
        commands += ([*check, "--ignore", "runtime-init-failed"],)
        rounds = [
            [run_once(x, cache_home().parent).seconds for x in commands] for _ in range(repeats)
        ]
        imported = statistics.median(each[0] for each in rounds)
        added = statistics.median(each[1] - each[2] for each in rounds)
        print(
            f"{prefix.name}: its import takes {imported:.2f} s, and init adds {added:.2f} s",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["cost"]:
        sys.exit(cost())
    for each in sys.argv[1:] or PACKAGES:
        with tempfile.TemporaryDirectory() as folder:
            examine(each, Path(folder, "env"))
