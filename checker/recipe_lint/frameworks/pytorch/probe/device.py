"""The device step: every library on every GPU, then the GPUs together."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from recipe_lint.runtime.probe.gpus import Backend, device_tasks
from recipe_lint.runtime.probe.journal import Plan, Task


def tasks(plan: Plan) -> Iterator[Task]:
    return device_tasks(Torch(), plan)


class Torch(Backend):
    between_gpus: tuple[str, ...] = ("copy", "add_up")

    def start(self) -> list[str]:
        self.torch = torch = importlib.import_module("torch")
        torch.cuda.init()
        # TF32 is too coarse for the comparison.
        torch.backends.cudnn.allow_tf32 = False

        def sparse_product(data: Any, columns: Any, row_starts: Any, vector: Any) -> Any:
            size = (len(vector), len(vector))
            return torch.sparse_csr_tensor(row_starts, columns, data, size).mv(vector)

        self.operations = {
            "kernel": torch.sin,
            "matmul": torch.matmul,
            "fft": torch.fft.fft,
            "cholesky": torch.linalg.cholesky,
            "sparse": sparse_product,
            "convolution": torch.nn.functional.conv2d,
        }
        return [torch.cuda.get_device_name(gpu) for gpu in range(torch.cuda.device_count())]

    def solve(self, operation: Callable[..., Any], arguments: Sequence[Any], gpu: int) -> Any:
        with self.torch.cuda.device(gpu):
            return operation(*(self._put(each, gpu) for each in arguments)).cpu().numpy()

    def copy(self, values: Any, source: int, target: int) -> Any:
        return (-self._put(values, source)).cuda(target).cpu().numpy()

    def add_up(self, rows: Any, gpus: Sequence[int]) -> list[Any]:
        parts = [self._put(rows[index], gpu) for index, gpu in enumerate(gpus)]
        importlib.import_module("torch.cuda.nccl").all_reduce(parts)
        return [part.cpu().numpy() for part in parts]

    def _put(self, array: Any, gpu: int) -> Any:
        return self.torch.from_numpy(array.copy()).cuda(gpu)
