"""One simulated machine: its files, the variables that lead a process there, and its journal."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from recipe_lint.model.machine import DRIVER
from recipe_lint.model.report import Failure
from recipe_lint.runtime.simulation import Journal, SimulatedMachine, Simulation
from recipe_lint.support import limits
from recipe_lint.support.errors import CannotRunHereError
from recipe_lint.support.processes import tail
from recipe_lint.support.text import listing
from recipe_lint.vendors.nvidia import machines
from recipe_lint.vendors.nvidia.simulator import building

_LONGEST_JOURNAL = 64 * limits.MIB


class NvidiaSimulation(Simulation):
    def __init__(self, machine: SimulatedMachine, folder: Path) -> None:
        if re.search(r"[\s:;]", str(folder)):
            why = "the loader cannot preload from a path with a space or a colon"
            raise CannotRunHereError(f"{why}: set TMPDIR to a folder without")
        self._played, self._folder = machines.played(machine), folder
        for name, content in building.libraries().items():
            (folder / name).write_bytes(content)
        for name in (building.DRIVER, building.NVML):
            (folder / name.removesuffix(".1")).symlink_to(name)
        (folder / "journal").touch()
        self.card = f"{self._played.card.name} ({machine.gpu})"
        self._driver = f"driver {self._played.driver.release}"

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        first = {
            "LD_LIBRARY_PATH": self._folder,
            "LD_PRELOAD": self._folder / building.STAND_INS,
            "LD_AUDIT": self._folder / building.REDIRECT,
        }
        lists = {n: ":".join(filter(None, (str(x), given.get(n)))) for n, x in first.items()}
        journal = {"RECIPE_LINT_GPU_JOURNAL": str(self._folder / "journal")}
        return {**given, **lists, **machines.settings(self._played), **journal}

    def journal(self) -> Journal:
        """The simulated process can write anything there, so no line's shape is relied on."""
        lines: dict[str, dict[str, None]] = defaultdict(dict)
        for line in tail(self._folder / "journal", _LONGEST_JOURNAL).split("\n"):
            kind, _, text = line.partition("\t")
            lines[kind][text] = None
        found = set(map(posixpath.basename, lines["found"]))
        names = dict.fromkeys(map(posixpath.basename, lines["asked"]))
        return Journal(
            was_in_place=bool(lines["opened"]),
            has_started=bool(lines["started"]),
            opened=tuple(x for x in lines["opened"] if os.path.dirname(x) != str(self._folder)),
            not_found=tuple(name for name in names if name not in found),
            loaded=tuple(text.partition("\t")[2] for text in lines["loaded"]),
            launched=tuple(lines["launched"]),
            refusals=tuple(self._refusals(lines)),
            beyond=tuple(_beyond(lines)),
        )

    def _refusals(self, lines: Mapping[str, Mapping[str, None]]) -> Iterator[Failure]:
        cuda = self._played.driver.cuda
        supported = f"{self._driver} supports CUDA up to {cuda // 1000}.{cuda % 1000 // 10}"
        for major in lines["new-runtime"]:
            yield Failure(
                f"its runtime is of CUDA {major}, and {supported}", (DRIVER,), kind="old-driver"
            )
        for version, _, file in (text.partition("\t") for text in lines["new-ptx"]):
            needs = f"{posixpath.basename(file)} has only PTX {version} for the {self.card}"
            yield Failure(f"{needs}, and {supported}", (DRIVER,), kind="old-driver")
        for images, _, file in (text.partition("\t") for text in lines["no-code"]):
            summary = f"{posixpath.basename(file)} has no code for the {self.card}"
            evidence = f"the module that it loaded has {listing(images.split(), 20)}"
            yield Failure(summary, (f"sm_{self._played.card.arch}",), (evidence,), "no-code")


def _beyond(lines: Mapping[str, Mapping[str, None]]) -> Iterator[str]:
    if files := listing(map(posixpath.basename, lines["private"]), 2):
        yield f"the private calls of {files} (which a statically linked CUDA runtime makes)"
    yield from lines["lacks"]
