"""NVRTC, called directly: it compiles with no driver."""

from __future__ import annotations

import ctypes

_SINE = b'extern "C" __global__ void sine(float *x) { x[threadIdx.x] = sinf(x[threadIdx.x]); }'


def arch_option(path: str, arch: int) -> str:
    """For a GPU that this NVRTC does not know yet, frameworks ask for its newest PTX."""
    nvrtc, count = ctypes.CDLL(path), ctypes.c_int(0)
    if hasattr(nvrtc, "nvrtcGetNumSupportedArchs"):
        nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    if count.value:
        nvrtc.nvrtcGetSupportedArchs(known)
    earlier = [each for each in known if each < arch]
    return f"-arch=compute_{max(earlier)}" if earlier and arch not in known else f"-arch=sm_{arch}"


def compile_sine(path: str, arch: int) -> None:
    nvrtc, program = ctypes.CDLL(path), ctypes.c_void_p()
    nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
    options = (ctypes.c_char_p * 1)(arch_option(path, arch).encode())
    status = nvrtc.nvrtcCreateProgram(ctypes.byref(program), _SINE, b"sine.cu", 0, None, None)
    if status := status or nvrtc.nvrtcCompileProgram(program, 1, options):
        size = ctypes.c_size_t(0)
        nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value + 1)
        nvrtc.nvrtcGetProgramLog(program, log)
        said = b": ".join((nvrtc.nvrtcGetErrorString(status), log.value))
        raise RuntimeError(said.decode("utf-8", "replace"))
