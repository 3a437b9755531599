"""The compile step: build real GPU code for a described GPU, through libdevice and ptxas."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, UnknownApiError

from . import xla

# A sine is a call into libdevice.
_SINE = """module @probe {
  func.func public @main(%x: tensor<8xf32>) -> tensor<8xf32> {
    %y = stablehlo.sine %x : tensor<8xf32>
    func.return %y : tensor<8xf32>
  }
}"""
_GPU = """gpu_device_info {{
  threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 166912
  shared_memory_per_core: 167936 core_count: 108 fpus_per_core: 64
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  memory_bandwidth: 2000000000000 l2_cache_size: 41943040 clock_rate_ghz: 1.4
  device_memory_size: 40000000000
  cuda_compute_capability {{ major: {major} minor: {minor} }}
}}
platform_name: "CUDA" dnn_version_info {{ major: 9 minor: 10 }} device_description_str: "virtual"
"""


def tasks(plan: Plan) -> Iterator[Task]:
    apis: list[Any] = []
    yield Task("plugin", lambda: apis.append(xla.load_plugin(plan)), setup=True)
    for arch in plan["archs"]:
        yield Task(f"compile:sm_{arch}", partial(_compile, apis[0], arch))


def _compile(api: Any, arch: int) -> None:
    with xla.known_api():
        devices = _describe_gpu(api, arch)._make_compile_only_devices()
        xla.compile_for(devices[0].client.compile, _SINE, devices)


def _describe_gpu(api: Any, arch: int) -> Any:
    description = _GPU.format(major=arch // 10, minor=arch % 10)
    try:
        return xla.xla_client().make_c_api_device_topology(
            api, "probe", target_config=description, topology="1x1x1"
        )
    except (RuntimeError, ValueError) as error:
        # Nothing has been compiled yet, so it is the description that is refused.
        raise UnknownApiError(f"the probe's GPU is not understood: {error}"[:300]) from error
