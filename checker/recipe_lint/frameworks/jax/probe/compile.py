"""The compile step: build real GPU code for a described GPU, through libdevice and ptxas."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, UnknownApiError, known_api

from . import xla

# A sine is a call into libdevice.
_SINE = """module @probe {
  func.func public @main(%x: tensor<8xf32>) -> tensor<8xf32> {
    %y = stablehlo.sine %x : tensor<8xf32>
    func.return %y : tensor<8xf32>
  }
}"""


def tasks(plan: Plan) -> Iterator[Task]:
    apis: list[Any] = []
    yield Task("plugin", lambda: apis.append(xla.load_plugin(plan)), setup=True)
    for arch in plan["archs"]:
        yield Task(f"compile:sm_{arch}", partial(_compile, apis[0], arch))


def _compile(api: Any, arch: int) -> None:
    with known_api():
        devices = _describe_gpu(api, arch)._make_compile_only_devices()
        xla.compile_for(devices[0].client.compile, _SINE, devices)


def _describe_gpu(api: Any, arch: int) -> Any:
    description = xla.gpu_description(arch)
    try:
        return xla.xla_client().make_c_api_device_topology(
            api, "probe", target_config=description, topology="1x1x1"
        )
    except (RuntimeError, ValueError) as error:
        # Nothing has been compiled yet, so it is the description that is refused.
        raise UnknownApiError(f"the probe's GPU is not understood: {error}"[:300]) from error
