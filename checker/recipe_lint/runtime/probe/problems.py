"""Small problems for each kind of GPU library, with their answers from NumPy."""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple

from .journal import WrongResultError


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
    # A compiler's own matrix kernels take no complex numbers, so this product goes to the library.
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


def compare(found: Any, expected: Any) -> None:
    """Raise unless the two agree to within what single precision explains."""
    numpy = importlib.import_module("numpy")
    found = numpy.asarray(found)
    if found.shape != expected.shape:
        raise WrongResultError(f"shape {found.shape} instead of {expected.shape}", False)
    error, scale = numpy.abs(found - expected).max(), numpy.abs(expected).max()
    if not error <= 1e-3 * scale:
        is_zeros = not found.any()
        what = "all zeros" if is_zeros else f"off by up to {error:.3g}"
        raise WrongResultError(f"{what}, where NumPy has values up to {scale:.3g}", is_zeros)
