"""jaxlib's private API, across its versions, without jax."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
from typing import Any, Callable, Iterator, Sequence

from .journal import Plan, UnknownApiError

SINE = """module @probe {
  func.func public @main(%x: tensor<8xf32>) -> tensor<8xf32> {
    %y = DIALECT.sine %x : tensor<8xf32>
    func.return %y : tensor<8xf32>
  }
}"""


@contextlib.contextmanager
def known_api() -> Iterator[None]:
    """Errors of these types mean that a name or a signature has changed."""
    try:
        yield
    except (AttributeError, TypeError) as error:
        raise UnknownApiError(f"{type(error).__name__}: {error}"[:300]) from error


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
        raise FileNotFoundError("there is no CUDA plugin under jax_plugins/")
    if not hasattr(ctypes.CDLL(plan["plugin"], os.RTLD_NOW), "GetPjrtApi"):
        raise ImportError("the CUDA plugin does not export GetPjrtApi")
    with known_api():
        api = client.load_pjrt_plugin_dynamically("cuda", plan["plugin"])
        client.initialize_pjrt_plugin("cuda")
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
    text = text.replace(
        "DIALECT", "stablehlo" if _module("jaxlib.mlir.dialects.stablehlo") else "mhlo"
    )
    with known_api():
        options = client.CompileOptions()
        signature = (compiler.__doc__ or "").partition("\n")[0]
        if "executable_devices" not in signature:
            return compiler(text, options)
        program = text.encode() if "computation: bytes" in signature else _parsed(text)
        return compiler(program, client.DeviceList(tuple(devices)), options)


def execute(client: Any, text: str, arguments: Sequence[Any]) -> Any:
    """Compile a program with one result, and run it on the client's first device."""
    numpy = importlib.import_module("numpy")
    with known_api():
        devices = client.local_devices()[:1]
        program = compile_for(getattr(client, "compile_and_load", client.compile), text, devices)
        buffers = [client.buffer_from_pyval(argument, devices[0]) for argument in arguments]
        if not hasattr(program, "execute_sharded"):
            return numpy.asarray(program.execute(buffers)[0])
        result = program.execute_sharded(buffers).disassemble_into_single_device_arrays()[0][0]
        if hasattr(result, "_single_device_array_to_np_array_did_copy"):
            return result._single_device_array_to_np_array_did_copy()[0]
        return result._single_device_array_to_np_array()


def compare(found: Any, expected: Any) -> None:
    """Raise unless the two agree to within what single precision explains."""
    numpy = importlib.import_module("numpy")
    found = numpy.asarray(found)
    if found.shape != expected.shape:
        raise ArithmeticError(f"wrong result: shape {found.shape} instead of {expected.shape}")
    error, scale = numpy.abs(found - expected).max(), numpy.abs(expected).max()
    if not error <= 1e-3 * scale:
        what = "all zeros" if not found.any() else f"off by up to {error:.3g}"
        raise ArithmeticError(f"wrong result: {what}, where NumPy has values up to {scale:.3g}")
