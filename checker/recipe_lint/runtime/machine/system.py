"""What kind of machine this is, from /proc and /sys under a root."""

import os
import re
from pathlib import Path
from typing import Literal

from recipe_lint.runtime.machine.facts import System

_CONTAINER_MARKS = (".dockerenv", "run/.containerenv", ".singularity.d", "run/systemd/container")


def read_system(root: Path) -> System:
    suspends = text_of(root / "sys/power/suspend_stats/success")
    has_iommu = bool(names_in(root / "sys/class/iommu"))
    return System(_kind(root), int(suspends) if suspends.isdecimal() else 0, has_iommu)


def _kind(root: Path) -> Literal["linux", "container", "wsl", "nixos"]:
    has_mark = any(os.path.exists(root / mark) for mark in _CONTAINER_MARKS)
    if has_mark or re.search("docker|kubepods|libpod|containerd", text_of(root / "proc/1/cgroup")):
        return "container"
    if "microsoft" in text_of(root / "proc/sys/kernel/osrelease").lower():
        return "wsl"
    return "nixos" if os.path.exists(root / "etc/NIXOS") else "linux"


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip() if path.is_file() else ""
    except OSError:
        return ""


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
