"""The probe's variables: nothing of the host's leaks in, but the route to the driver stays."""

import os
from pathlib import Path

from recipe_lint.catalog.catalog import Catalog

# They say which GPUs we may use, or how this machine's hardware has to be driven.
_KEPT = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_", "NCCL_", "OPENBLAS_")


def probe_defaults(scratch: Path) -> dict[str, str]:
    """What keeps any probe from writing outside `scratch`, or taking much GPU memory."""
    return {
        "TMPDIR": str(scratch),
        "PYTHONDONTWRITEBYTECODE": "1",
        "CUDA_CACHE_DISABLE": "1",
        "JAX_ENABLE_COMPILATION_CACHE": "false",
        "JAX_PLATFORMS": "cpu",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }


def isolated_variables(scratch: Path, catalog: Catalog) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    variables |= {"HOME": str(scratch), "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}
    if driver := _driver_folder(scratch / "driver", catalog):
        variables["LD_LIBRARY_PATH"] = str(driver)
    return variables | probe_defaults(scratch)


def _driver_folder(folder: Path, catalog: Catalog) -> Path | None:
    """Links to the driver's libraries on LD_LIBRARY_PATH, without their neighbours."""
    links: dict[str, Path] = {}
    for entry in filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")):
        for path in Path(entry).absolute().glob("lib*.so*") if os.access(entry, os.R_OK) else ():
            if catalog.is_driver(path.name):
                links.setdefault(path.name, path)
    if not links:
        return None
    folder.mkdir()
    for name, path in links.items():
        (folder / name).symlink_to(path)
    return folder
