"""The kernel's side of the driver, from /dev, /proc and /sys."""

import os
import re
from pathlib import Path

from recipe_lint.runtime.machine.system import names_in, text_of
from recipe_lint.vendors.nvidia.setup import Kernel

_NODE = re.compile(r"nvidia(\d+|ctl|-uvm)|dxg")
_NVIDIA = "0x10de"
_DISPLAY_CLASS = "0x03"


def read_kernel(root: Path) -> Kernel:
    banner = text_of(root / "proc/driver/nvidia/version").partition("\n")[0]
    versions = f"{banner} {text_of(root / 'sys/module/nvidia/version')}"
    module = re.search(r"\s(\d{3,}(?:\.\d+)+)\b", versions)
    loaded = re.findall(r"(?m)^(?:nvidia|nouveau)\S*", text_of(root / "proc/modules"))
    nodes = filter(_NODE.fullmatch, names_in(root / "dev"))
    return Kernel(
        module=module[1] if module else None,
        kernel_modules=tuple(sorted(set(loaded))),
        nodes={f"/dev/{n}": os.access(root / "dev" / n, os.R_OK | os.W_OK) for n in nodes},
        cards=_cards(root / "sys/bus/pci/devices"),
    )


def _cards(bus: Path) -> tuple[str, ...] | None:
    if not (addresses := names_in(bus)):
        return None
    return tuple(
        address
        for address in addresses
        if text_of(bus / address / "vendor") == _NVIDIA
        and text_of(bus / address / "class").startswith(_DISPLAY_CLASS)
    )
