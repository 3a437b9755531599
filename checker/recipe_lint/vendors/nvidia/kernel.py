"""The kernel's side of the driver, from /dev, /proc and /sys."""

import os
import re
from pathlib import Path
from typing import Literal

from recipe_lint.runtime.machine.facts import Machine

_NODE = re.compile(r"nvidia(\d+|ctl|-uvm)|dxg")
_NVIDIA = "0x10de"
_DISPLAY_CLASS = "0x03"
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv", ".singularity.d", "run/systemd/container")


def read_machine(root: Path) -> Machine:
    banner = _text(root / "proc/driver/nvidia/version").partition("\n")[0]
    module = re.search(r"\s(\d{3,}(?:\.\d+)+)\b", f"{banner} {_module_version(root)}")
    suspends = _text(root / "sys/power/suspend_stats/success")
    nodes = filter(_NODE.fullmatch, _names(root / "dev"))
    return Machine(
        kind=_kind(root),
        module=module[1] if module else None,
        kernel_modules=frozenset(re.findall(r"(?m)^\S+", _text(root / "proc/modules"))),
        nodes={f"/dev/{n}": os.access(root / "dev" / n, os.R_OK | os.W_OK) for n in nodes},
        cards=_cards(root / "sys/bus/pci/devices"),
        suspends=int(suspends) if suspends.isdecimal() else 0,
        has_iommu=bool(_names(root / "sys/class/iommu")),
    )


def _module_version(root: Path) -> str:
    return _text(root / "sys/module/nvidia/version")


def _kind(root: Path) -> Literal["linux", "container", "wsl", "nixos"]:
    has_mark = any(os.path.exists(root / mark) for mark in _CONTAINER_MARKS)
    if has_mark or re.search("docker|kubepods|libpod|containerd", _text(root / "proc/1/cgroup")):
        return "container"
    if "microsoft" in _text(root / "proc/sys/kernel/osrelease").lower():
        return "wsl"
    return "nixos" if os.path.exists(root / "etc/NIXOS") else "linux"


def _cards(bus: Path) -> tuple[str, ...] | None:
    if not (addresses := _names(bus)):
        return None
    return tuple(
        address
        for address in addresses
        if _text(bus / address / "vendor") == _NVIDIA
        and _text(bus / address / "class").startswith(_DISPLAY_CLASS)
    )


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip() if path.is_file() else ""
    except OSError:
        return ""


def _names(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
