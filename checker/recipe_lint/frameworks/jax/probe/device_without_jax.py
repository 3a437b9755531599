"""The device step with jaxlib alone: what StableHLO can express, on the first GPU."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, Task, known_api
from recipe_lint.runtime.probe.problems import problems

from . import xla

_OPERATIONS = {
    "kernel": xla.SINE,
    "matmul": "stablehlo.dot %a0, %a1, precision = [HIGHEST, HIGHEST]",
    "fft": "stablehlo.fft %a0, type = FFT, length = [1024]",
    "convolution": (
        "stablehlo.convolution(%a0, %a1) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], "
        "window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, "
        "precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]}"
    ),
}


def tasks(plan: Plan) -> Iterator[Task]:
    clients: list[Any] = []
    yield Task("backend", partial(_start_backend, plan, clients), setup=True)
    cases = problems()
    for name, operation in _OPERATIONS.items():
        yield Task(f"{name}:0", partial(xla.solve, clients[0], operation, *cases[name]))


def _start_backend(plan: Plan, clients: list[Any]) -> dict[str, Any]:
    xla.load_plugin(plan)
    with known_api():
        client = xla.xla_client()
        options = client.generate_pjrt_gpu_plugin_options()
        clients.append(client.make_c_api_client(plan["platform"].lower(), options))
        return {"devices": [clients[0].local_devices()[0].device_kind]}
