"""jax as its user meets it: imported first in a new process, and computing on the CPU."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from functools import partial

from recipe_lint.runtime.probe.journal import Plan, Task, UnknownApiError
from recipe_lint.runtime.probe.problems import compare

from . import xla


def tasks(plan: Plan) -> Iterator[Task]:
    yield Task("use:jax", partial(importlib.import_module, "jax"), setup=True)
    logged = xla.logged_errors()
    yield Task("round-trip", _round_trip, setup=True)
    yield Task("use:jax.scipy.linalg", partial(_use_linalg, plan["has_linalg"]))
    if plan["judges_plugins"]:
        yield Task("initialize", partial(_raise_first, logged))


def _use_linalg(is_listed: bool) -> None:
    if not is_listed:
        raise UnknownApiError("this jax has no jax.scipy.linalg")
    # jaxlib takes its LAPACK from SciPy, but only for the first factorisation.
    identity = importlib.import_module("numpy").eye(2, dtype="float32")
    compare(importlib.import_module("jax.scipy.linalg").cholesky(4 * identity), 2 * identity)


def _round_trip() -> None:
    jax = importlib.import_module("jax")
    if not hasattr(jax, "numpy"):
        raise UnknownApiError("this jax has no jax.numpy")
    numpy = importlib.import_module("numpy")
    values = numpy.arange(8, dtype="float32")
    compare(numpy.asarray(jax.numpy.sin(jax.numpy.asarray(values))), numpy.sin(values))


def _raise_first(logged: list[BaseException]) -> None:
    if logged:
        raise logged[0]
