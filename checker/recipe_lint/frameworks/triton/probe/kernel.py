"""A kernel that calls into libdevice. Triton reads its source, so it has a file of its own."""

import importlib

triton = importlib.import_module("triton")
tl = importlib.import_module("triton.language")
libdevice = importlib.import_module("triton.language.extra.libdevice")


# Triton would evaluate an annotation as part of the kernel.
def _sine(x):  # type: ignore[no-untyped-def]
    places = x + tl.arange(0, 128)
    tl.store(places, libdevice.sin(tl.load(places)))


sine = triton.jit(_sine)
