"""Whether jax works, as jax itself says. Run by an environment's own Python; it uses none of ours.

It exits with 0 if jax imports, accepts its CUDA libraries and compiles for a described GPU.
With the argument "start", it asks only for what `jax.devices()` and a first kernel need.
"""

import ctypes
import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path

import jax
import jax.scipy.linalg
import numpy
from jax.experimental import topologies

GPU = """
gpu_device_info {
  threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048 core_count: 108
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 166912 fpus_per_core: 64
  shared_memory_per_core: 167936 block_dim_limit_x: 2147483647 block_dim_limit_y: 65535
  block_dim_limit_z: 65535 memory_bandwidth: 2000000000000 l2_cache_size: 41943040
  clock_rate_ghz: 1.4 device_memory_size: 40000000000 cuda_compute_capability { major: 8 }
}
platform_name: "CUDA" dnn_version_info { major: 9 minor: 10 }
"""


def check_versions() -> None:
    plugin = importlib.import_module("jax_plugins.xla_cuda12")
    # The one question in the check that needs a driver.
    plugin.cuda_versions.cuda_device_count = lambda: 0
    plugin._check_cuda_versions(raise_on_first_error=True)


def check_later_libraries() -> None:
    """These come only once a GPU computes: cuSOLVER, XLA's floor for cuDNN, and cuDNN's parts."""
    versions = importlib.import_module("jax_plugins.xla_cuda12").cuda_versions
    versions.cusolver_get_version()
    assert versions.cudnn_get_version() // 100 >= versions.cudnn_build_version() // 100, "old cuDNN"
    cudnn = ctypes.CDLL(re.search(r"/\S*/libcudnn\.so\S*", Path("/proc/self/maps").read_text())[0])
    for part in ("Graph", "Ops", "Cnn", "Adv"):
        assert cudnn[f"cudnn{part}VersionCheck"]() == 0, part


def solve_tridiagonal(matrix: jax.Array) -> jax.Array:
    """A call of cuSPARSE that is lowered without a GPU."""
    return jax.lax.linalg.tridiagonal_solve(matrix[0], matrix[1], matrix[2], matrix)


def compile_for_a_gpu(*functions: Callable) -> None:
    topology = topologies.get_topology_desc("oracle", "cuda", target_config=GPU, topology="1x1x1")
    place = jax.sharding.SingleDeviceSharding(topology.devices[0])
    matrix = jax.ShapeDtypeStruct((8, 8), "float32", sharding=place)
    for function in functions:
        jax.jit(function).lower(matrix).compile()


if __name__ == "__main__":
    assert numpy.asarray(jax.numpy.arange(3) + 1).tolist() == [1, 2, 3]
    check_versions()
    if sys.argv[1:] == ["start"]:
        compile_for_a_gpu(jax.numpy.sin)
    else:
        check_later_libraries()
        compile_for_a_gpu(jax.numpy.sin, jax.scipy.linalg.lu, solve_tridiagonal)
