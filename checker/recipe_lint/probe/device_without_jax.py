"""The device step with jaxlib alone: what StableHLO can express, on the first GPU."""

from __future__ import annotations

from functools import partial
from typing import Any, Iterator

from . import xla
from .journal import Plan, Task
from .problems import Problem, problems

_OPERATIONS = {
    "kernel": "stablehlo.sine %a0",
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
        yield Task(f"{name}:0", partial(_solve, clients[0], operation, cases[name]))


def _start_backend(plan: Plan, clients: list[Any]) -> dict[str, Any]:
    xla.load_plugin(plan)
    with xla.known_api():
        client = xla.xla_client()
        clients.append(client.make_c_api_client("cuda", client.generate_pjrt_gpu_plugin_options()))
        return {"devices": [device.device_kind for device in clients[0].local_devices()]}


def _tensor(array: Any) -> str:
    element = "complex<f32>" if array.dtype.kind == "c" else "f32"
    return f"tensor<{'x'.join(map(str, array.shape))}x{element}>"


def _solve(client: Any, operation: str, problem: Problem) -> None:
    types, result = [_tensor(argument) for argument in problem.arguments], _tensor(problem.answer)
    parameters = ", ".join(f"%a{index}: {kind}" for index, kind in enumerate(types))
    program = f"""module @probe {{
      func.func public @main({parameters}) -> {result} {{
        %r = {operation} : ({", ".join(types)}) -> {result}
        func.return %r : {result}
      }}
    }}"""
    xla.compare(xla.execute(client, program, problem.arguments), problem.answer)
