"""Whether a framework works, as far as its own imports and loaders can say without a GPU.

python framework_oracles.py FRAMEWORK

An environment's own Python runs it, and it uses no code of ours.
"""

import ctypes
import io
import os
import re
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path


def cudnn_parts() -> None:
    cudnn = ctypes.CDLL(re.search(r"/\S*/libcudnn\.so\S*", Path("/proc/self/maps").read_text())[0])
    for part in ("Graph", "Ops", "Cnn", "Adv"):
        assert cudnn[f"cudnn{part}VersionCheck"]() == 0, part


def pytorch() -> None:
    import torch

    assert torch.backends.cuda.is_built() and torch.backends.cudnn.version()
    assert torch._C._dispatch_has_kernel_for_dispatch_key("aten::mm", "CUDA")
    for name in ("libtorch_cuda_linalg.so", "libcaffe2_nvrtc.so"):
        ctypes.CDLL(Path(torch.__file__).parent / "lib" / name)
    cudnn_parts()


def cupy() -> None:
    import cupy
    from cupy.cuda import cufft
    from cupy_backends.cuda.libs import cublas, curand, cusolver, cusparse

    assert cublas and cusparse
    assert cufft.getVersion() and curand.getVersion() and cusolver._getVersion()
    source = "#include <cupy/carray.cuh>\n#include <cuda_fp16.h>\n__global__ void k() {}"
    options = (*cupy._core.core.assemble_cupy_compiler_options(()), "-arch=sm_90")
    assert cupy.cuda.compiler._NVRTCProgram(source, "k.cu", method="cubin").compile(options)


def onnxruntime() -> None:
    import onnxruntime as ort
    from onnxruntime.datasets import get_example

    with redirect_stdout(io.StringIO()) as said:
        ort.preload_dlls()
    assert "Failed" not in said.getvalue(), said.getvalue().splitlines()[0]
    # It falls back to the CPU either way. Its log tells whether it got as far as the driver.
    with tempfile.TemporaryFile("w+") as log, redirect_stdout(said):
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        ort.InferenceSession(get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
        os.dup2(stderr, 2)
        log.seek(0)
        text = said.getvalue() + log.read()
    assert re.search(r"CUDA failure 3[45]", text), " ".join(text.split())[-150:]
    cudnn_parts()


def triton() -> None:
    global tl, libdevice  # A kernel sees only global names.
    import triton
    import triton.language as tl
    from triton.language.extra import libdevice

    @triton.jit
    def kernel(x):
        tl.store(x, libdevice.sin(tl.load(x)))

    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        for capability in (80, 120):
            target = triton.backends.compiler.GPUTarget("cuda", capability, 32)
            source = triton.compiler.ASTSource(kernel, {"x": "*fp32"})
            assert triton.compile(source, target=target).asm["cubin"]


def tensorflow() -> None:
    import tensorflow as tf

    assert tf.test.is_built_with_cuda()
    framework = ctypes.CDLL(Path(tf.__file__).with_name("libtensorflow_framework.so.2"))
    status = ctypes.c_size_t()
    framework._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(ctypes.byref(status))
    assert status.value == 1, "its loader cannot open every CUDA library"  # 1 is absl's OK.
    cudnn_parts()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
