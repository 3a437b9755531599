"""NVIDIA's cards and drivers, from simulator/machines.yaml, and how the simulator plays them."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from recipe_lint.runtime.simulation import SimulatedMachine
from recipe_lint.support.errors import CannotRunHereError
from recipe_lint.support.versions import Release, release
from recipe_lint.vendors.nvidia.archs import CudaArch

MOST_GPUS = 16


class Card(msgspec.Struct, frozen=True):
    arch: int
    name: str
    gib: int
    multiprocessors: int
    threads: int
    shared: int
    driver: int
    also: tuple[str, ...] = ()


class Driver(msgspec.Struct, frozen=True):
    release: int
    cuda: int
    # Zero takes PTX of any version.
    ptx: int

    @property
    def runs(self) -> Release:
        return self.cuda // 1000, self.cuda % 1000 // 10


class _Table(msgspec.Struct):
    cards: list[Card]
    drivers: list[Driver]
    attributes: dict[str, tuple[int, int | str]]


class Played(NamedTuple):
    card: Card
    driver: Driver
    gpus: int


@cache
def _table() -> _Table:
    file = Path(__file__).parent / "simulator/machines.yaml"
    return msgspec.yaml.decode(file.read_bytes(), type=_Table)


def arch_of_card(name: str) -> CudaArch | None:
    """`A100`, `rtx4090` and `RTX-4090` all name one."""
    wanted = re.sub(r"[\W_]", "", name).upper()
    for card in _table().cards:
        if wanted in (each.replace(" ", "").upper() for each in (card.name, *card.also)):
            return CudaArch(card.arch)
    return None


def cards_for(driver: int | None) -> list[CudaArch]:
    return [CudaArch(c.arch) for c in _table().cards if driver is None or c.driver <= driver]


def cuda_of_driver(driver: int) -> Release:
    """Empty for a later driver than those of the table. No earlier one runs more than CUDA 10.2."""
    drivers = _table().drivers
    known = max((each.runs for each in drivers if each.release <= driver), default=(10, 2))
    return known if driver <= drivers[-1].release else ()


def first_driver_for(version: Release) -> int | None:
    return next((each.release for each in _table().drivers if each.runs >= version), None)


def cuda_of_ptx(version: str) -> Release:
    """The first CUDA that takes this version of PTX. Their majors differ by four."""
    major, minor = release(version)
    known = (each.runs for each in _table().drivers if each.ptx >= 10 * major + minor)
    return next(known, (major + 4, minor)) if major >= 7 else (10, 0)


def played(machine: SimulatedMachine) -> Played:
    """Raises CannotRunHereError for a machine that does not exist, or that we know nothing of."""
    cards, drivers = _table().cards, _table().drivers
    card = next((each for each in cards if CudaArch(each.arch) == machine.gpu), None)
    if not card:
        raise CannotRunHereError(f"the simulator has no card of {machine.gpu}")
    if machine.gpus > MOST_GPUS:
        raise CannotRunHereError(f"the simulator has at most {MOST_GPUS} GPUs")
    if machine.driver and machine.driver < card.driver:
        needed = f"the simulated {card.name} needs driver {card.driver} or later"
        raise CannotRunHereError(f"{needed}, and not {machine.driver}")
    newest = drivers[-1]
    if machine.driver and machine.driver <= newest.release:
        known = [each for each in drivers if each.release <= machine.driver][-1]
        return Played(card, Driver(machine.driver, known.cuda, known.ptx), machine.gpus)
    # What a later driver refuses is not known, so this one is as new as the build needs.
    cuda = max(newest.cuda, 1000 * (machine.build_major or 0))
    return Played(card, Driver(machine.driver or newest.release, cuda, 0), machine.gpus)


def settings(machine: Played) -> dict[str, str]:
    card, driver, gpus = machine
    major, minor = divmod(card.arch, 10)
    fields = msgspec.structs.asdict(card) | {"major": major, "minor": minor}
    fields["shared_bytes"] = 1024 * card.shared
    attributes = _table().attributes.values()
    values = {
        "NAME": f"Simulated {card.name}",
        "ARCH": card.arch,
        "IS_JETSON": int(bool(CudaArch(card.arch).only_beside)),
        "COUNT": gpus,
        "MEMORY": card.gib << 30,
        "ATTRIBUTES": "".join(f",{key}={fields.get(str(x), x)}" for key, x in attributes),
        "DRIVER": f"{driver.release}.0.0",
        "CUDA": driver.cuda,
        "PTX": driver.ptx,
    }
    return {f"RECIPE_LINT_GPU_{name}": str(value) for name, value in values.items()}
