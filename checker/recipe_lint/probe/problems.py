"""Small problems for each CUDA library, with their answers from NumPy."""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple


class Problem(NamedTuple):
    arguments: tuple[Any, ...]
    answer: Any


def problems() -> dict[str, Problem]:
    numpy = importlib.import_module("numpy")
    random = numpy.random.RandomState(0)

    def real(*shape: int) -> Any:
        return random.standard_normal(shape).astype("float32")

    def complex_(*shape: int) -> Any:
        return (real(*shape) + 1j * real(*shape)).astype("complex64")

    vector, signal, square = real(128), complex_(1024), real(128, 128)
    # XLA's own matrix kernels take no complex numbers, so this product goes to cuBLAS.
    left, right = complex_(128, 128), complex_(128, 128)
    positive = square @ square.T + 128 * numpy.eye(128, dtype="float32")
    sparse = square * (abs(square) > 1.5)
    rows, columns = numpy.nonzero(sparse)
    row_starts = numpy.searchsorted(rows, numpy.arange(129))
    compressed = sparse[rows, columns], columns.astype("int32"), row_starts.astype("int32")
    image, kernel = real(2, 8, 16, 16), real(8, 8, 3, 3)
    convolved = sum(
        numpy.einsum("nchw,oc->nohw", image[:, :, i : i + 14, j : j + 14], kernel[:, :, i, j])
        for i in range(3)
        for j in range(3)
    )
    return {
        "kernel": Problem((vector,), numpy.sin(vector)),
        "matmul": Problem((left, right), left @ right),
        "fft": Problem((signal,), numpy.fft.fft(signal)),
        "cholesky": Problem((positive,), numpy.linalg.cholesky(positive)),
        "sparse": Problem((*compressed, vector), sparse @ vector),
        "convolution": Problem((image, kernel), convolved),
    }
