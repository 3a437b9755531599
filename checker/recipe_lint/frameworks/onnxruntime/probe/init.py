"""The init step: a session on the GPU, with no fallback to the CPU."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from recipe_lint.runtime.probe.first_use import FirstUse, first_use_tasks
from recipe_lint.runtime.probe.journal import Plan, Task

from .load import PROVIDER, preloaded
from .models import model


def tasks(plan: Plan) -> Iterator[Task]:
    return first_use_tasks(_OnnxRuntime(), plan)


def session_on(runtime: Any, operator: str, gpu: int) -> Any:
    options = runtime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [(PROVIDER, {"device_id": gpu})]
    try:
        session = runtime.InferenceSession(model(operator), options, providers)
    except Exception as error:
        # It has tried the CPU too, which the option refuses. The first error is the real one.
        raise error.__cause__ or error from None
    session.disable_fallback()
    if PROVIDER not in session.get_providers():
        raise RuntimeError("ONNX Runtime fell back to the CPU")
    return session


class _OnnxRuntime(FirstUse):
    module, can = "onnxruntime", ()

    def start(self, framework: Any) -> None:
        session_on(preloaded(), "MatMul", 0)
