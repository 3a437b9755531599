"""One package in an environment of its own, from caches that the survey empties as it goes."""

import asyncio
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import rattler
import rattler.package

_VIRTUAL = {"__unix": "0", "__linux": "5", "__glibc": "2.36", "__cuda": "13.9"}


@cache
def _gateway(caches: Path) -> rattler.Gateway:
    return rattler.Gateway(caches.with_name("index"))


def install_conda(name: str, spec: str, prefix: Path, caches: Path) -> Path:
    """Returns the package alone, as it was extracted."""
    build = rattler.package.BuildString("0")
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(key), rattler.Version(version), build)
        for key, version in _VIRTUAL.items()
    ]

    async def install() -> None:
        wanted = [rattler.MatchSpec(f"{name} {spec}")]
        records = await rattler.solve(
            ["conda-forge"], wanted, _gateway(caches), virtual_packages=virtual
        )
        await rattler.install(records, prefix, caches / "conda", show_progress=False)

    asyncio.run(install())
    records = (json.loads(path.read_text()) for path in prefix.glob(f"conda-meta/{name}-*.json"))
    own = next(record for record in records if record["name"] == name)
    return caches / "conda" / "{name}-{version}-{build}".format(**own)


def install_pip(name: str, spec: str, prefix: Path, caches: Path) -> Path:
    """Returns its wheel."""
    pip = [sys.executable, "-m", "pip", "download", "--no-cache-dir", "--no-deps"]
    uv = [sys.executable, "-m", "uv", "--no-config", "--cache-dir", caches / "uv"]
    options = {"check": True, "capture_output": True}
    subprocess.run([*pip, "--only-binary=:all:", "-d", prefix.parent, name + spec], **options)
    (wheel,) = prefix.parent.glob("*.whl")
    subprocess.run([*uv, "venv", "--python", sys.executable, prefix], **options)
    subprocess.run([*uv, "pip", "install", "--no-build", "--python", prefix, wheel], **options)
    return wheel
