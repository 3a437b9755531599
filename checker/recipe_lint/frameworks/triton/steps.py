"""Triton's steps."""

import re
import shutil
from collections.abc import Sequence
from typing import Any

from recipe_lint.frameworks.generic.steps import PackageSteps
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Failure, StepResult, TaskResult
from recipe_lint.support.versions import within
from recipe_lint.vendors.nvidia.archs import CudaArch

# Triton writes PTX of the version that its ptxas has, so LLVM may be the one to refuse.
_REFUSAL = re.compile(r"ptxas fatal +: (.+)|(PTX version \S+ does not support target '\w+')")
_TOOL = re.compile(r"ptxas-blackwell|ptxas|libdevice")
_NO_HEADER = re.compile(r"fatal error: '?([\w./]+\.h)\b")
_COMPILERS = ("gcc", "clang")


class TritonSteps(PackageSteps):
    probe = "frameworks.triton.probe"

    def compile(self, asked: Sequence[GpuArch]) -> StepResult:
        """It holds no GPU code to go by. Its wheels bring a second ptxas, for the newer GPUs."""
        subject = self.target.subject
        tools = (tool for tool in subject.tools if tool.name == "ptxas-blackwell")
        has_two = any(within(subject.packages[0].version, tool.versions) for tool in tools)
        return super().compile(asked or [CudaArch(80), CudaArch(100 if has_two else 80)])

    def own_plan(self) -> dict[str, Any]:
        return {"has_torch": bool(self.target.source.in_site("torch/lib/libtorch_cuda.so"))}

    def why_no_init(self) -> str | None:
        lack = self._lacks_for_launcher()
        return lack and f"it builds its helper {lack}"

    def run_on_gpus(self) -> StepResult:
        if not self.own_plan()["has_torch"]:
            return StepResult("skipped", "it launches through PyTorch, and there is none for CUDA")
        if lack := self._lacks_for_launcher():
            return StepResult("inconclusive", f"it builds its launcher {lack}")
        return super().run_on_gpus()

    def _lacks_for_launcher(self) -> str | None:
        """At the first launch Triton compiles C, with what the user's machine has."""
        path, chosen = self.variables.get("PATH"), self.variables.get("CC")
        found = (shutil.which(name, path=path) for name in ([chosen] if chosen else _COMPILERS))
        if not (compiler := next(filter(None, found), None)):
            return (
                f"with CC={chosen}, which is absent"
                if chosen
                else "with gcc or clang, and finds neither"
            )
        headers = self.run_probe("headers", compiler=compiler).tasks[0].data
        if headers.get("is_readable", True):
            return None
        return (
            f"against Python.h in {headers['folder']}, which the compiler cannot include; "
            "install the headers of Python and of the C library, such as Debian's python3-dev"
        )

    def failures(self, tasks: Sequence[TaskResult]) -> list[Failure]:
        by_name = {task.name: task for task in tasks}
        return [_with_tool(each, by_name[each.tasks[0]]) for each in super().failures(tasks)]


def _with_tool(failure: Failure, task: TaskResult) -> Failure:
    if header := _NO_HEADER.search(task.output):
        summary = f"Triton cannot build its helper: the C compiler finds no {header[1]}"
        return failure._replace(summary=summary, about=(header[1],))
    if not task.name.startswith(("compile:", "kernel:", "launch")):
        return failure
    if said := _REFUSAL.search(task.error + task.output):
        summary = f"ptxas does not fit this Triton: {said[1] or said[2]}"
        return failure._replace(summary=summary, about=("ptxas",))
    tool = _TOOL.search(task.error)
    return failure._replace(about=(tool[0],)) if tool else failure


STEPS = TritonSteps
