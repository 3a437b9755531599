"""jaxlib's private API, across its versions, without jax."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import logging
import os
from collections.abc import Callable, Sequence
from typing import Any

from recipe_lint.runtime.probe.journal import Plan, UnknownApiError, known_api
from recipe_lint.runtime.probe.problems import compare

SINE = '"DIALECT.sine"(%a0)'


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


def gpu_description(arch: int) -> str:
    """A GPU to compile for where there is none."""
    return _GPU.format(major=arch // 10, minor=arch % 10)


def logged_errors() -> list[BaseException]:
    """A list that gets each exception of a plugin's from now on: jax logs it, and goes on."""
    errors: list[BaseException] = []

    def note(record: logging.LogRecord) -> bool:
        if record.exc_info and record.exc_info[1]:
            errors.append(record.exc_info[1])
        return True

    logging.getLogger("jax._src.xla_bridge").addFilter(note)
    return errors


def start_on_gpu(jax: Any) -> None:
    """Raises the cause if jax does not."""
    logged = logged_errors()
    try:
        backend = jax.default_backend()
        if backend not in ("gpu", "cuda", "rocm"):
            raise RuntimeError(f"jax fell back to its {backend} backend")
    except Exception as error:
        # What jax raises here is only the consequence, and may have no words at all.
        if logged:
            raise logged[0] from error
        if isinstance(error, AssertionError):
            message = "jax started no backend: it finds no GPU's device node"
            raise RuntimeError(message) from error
        raise


def _module(name: str) -> Any:
    """A module of jaxlib, or None if this version has none of that name."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name and "." in error.name and name.startswith(error.name):
            return None
        raise


def xla_client() -> Any:
    client = _module("jaxlib.xla_client")
    if client is None:
        raise UnknownApiError("there is no module jaxlib.xla_client")
    return client


def load_plugin(plan: Plan) -> Any:
    """Open and initialise the PJRT plugin beside the core, as jax would."""
    client = xla_client()
    for path in plan["preloads"]:
        with contextlib.suppress(OSError):
            ctypes.CDLL(path)
    if not plan["plugin"]:
        raise FileNotFoundError(f"there is no {plan['platform']} plugin under jax_plugins/")
    if not hasattr(ctypes.CDLL(plan["plugin"], os.RTLD_NOW), "GetPjrtApi"):
        raise ImportError(f"the {plan['platform']} plugin does not export GetPjrtApi")
    with known_api():
        api = client.load_pjrt_plugin_dynamically(plan["platform"].lower(), plan["plugin"])
        client.initialize_pjrt_plugin(plan["platform"].lower())
    return api


def _parsed(text: str) -> Any:
    ir, dialect = _module("jaxlib.mlir.ir"), _module("jaxlib.mlir.dialects.stablehlo")
    context, registry = ir.Context(), ir.DialectRegistry()
    for name in ("_jax_mlir_ext", "register_jax_dialects"):
        extension = _module("jaxlib.mlir._mlir_libs." + name)
        if extension:
            extension.register_dialects(registry)
    context.append_dialect_registry(registry)
    context.load_all_available_dialects()
    dialect.register_dialect(context)
    try:
        return ir.Module.parse(text, context)
    except ir.MLIRError as error:
        raise UnknownApiError(f"the probe's program is not understood: {error}") from error


def compile_for(compiler: Callable[..., Any], text: str, devices: Sequence[Any]) -> Any:
    """Call `compiler` with the arguments that its signature takes."""
    client = xla_client()
    dialect = "stablehlo" if _module("jaxlib.mlir.dialects.stablehlo") else "mhlo"
    text = text.replace("DIALECT", dialect)
    with known_api():
        options = client.CompileOptions()
        signature = (compiler.__doc__ or "").partition("\n")[0]
        if "executable_devices" not in signature:
            return compiler(text, options)
        program = text.encode() if "computation: bytes" in signature else _parsed(text)
        return compiler(program, client.DeviceList(tuple(devices)), options)


def _tensor(array: Any) -> str:
    element = "complex<f32>" if array.dtype.kind == "c" else "f32"
    return f"tensor<{'x'.join(map(str, array.shape))}x{element}>"


def _program(operation: str, arguments: Sequence[Any], answer: Any) -> str:
    """Without jax no array can be passed in, so the inputs are constants behind a barrier."""
    lines = []
    for index, array in enumerate(arguments):
        kind, value = _tensor(array), array.tobytes().hex().upper()
        lines.append(f'%c{index} = DIALECT.constant dense<"0x{value}"> : {kind}')
        lines.append(f'%a{index} = "DIALECT.optimization_barrier"(%c{index}) : ({kind}) -> {kind}')
    result = _tensor(answer)
    lines.append(f"%r = {operation} : ({', '.join(map(_tensor, arguments))}) -> {result}")
    body = "\n".join([*lines, f"func.return %r : {result}"])
    return f"module @probe {{ func.func public @main() -> {result} {{\n{body}\n}} }}"


def solve(client: Any, operation: str, arguments: Sequence[Any], answer: Any) -> None:
    """Run one StableHLO operation on `%a0`, `%a1`... on the client's first device."""
    compare(_execute(client, _program(operation, arguments, answer)), answer)


def _set_up_as_jax_does() -> None:
    """Some 0.4 releases abort on their first array unless jax's settings have values."""
    jit = getattr(getattr(xla_client(), "_xla", None), "jax_jit", None)
    if jit and hasattr(jit, "set_thread_local_state_initialization_callback"):
        jit.set_thread_local_state_initialization_callback(lambda: None)
        state = jit.global_state() if hasattr(jit, "global_state") else None
        for setting in ("enable_memories", "enable_x64", "disable_jit"):
            if getattr(state, setting, False) is None:
                setattr(state, setting, False)


def _execute(client: Any, text: str) -> Any:
    with known_api():
        _set_up_as_jax_does()
        compiler = getattr(client, "compile_and_load", client.compile)
        program = compile_for(compiler, text, client.local_devices()[:1])
        if not hasattr(program, "execute_sharded"):
            return program.execute([])[0]
        result = program.execute_sharded([]).disassemble_into_single_device_arrays()[0][0]
        if hasattr(result, "_single_device_array_to_np_array_did_copy"):
            return result._single_device_array_to_np_array_did_copy()[0]
        return result._single_device_array_to_np_array()
