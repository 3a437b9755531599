"""The probe's variables: nothing of the host's leaks in, but the route to the driver stays."""

import os
from collections.abc import Sequence
from pathlib import Path

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.linking.subject import Subject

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


def driver_routes(subject: Subject) -> list[str]:
    """The backend's run paths that leave the store, as the one to the driver on NixOS does.

    The probe asks the driver for GPUs before it loads the backend, and Python has no such path.
    """
    entries = (entry for backend in subject.backends for entry in backend.facts.run_paths)
    outside = (e for e in entries if e.startswith("/") and not subject.source.tree.covers(e))
    return list(outside) if subject.source.store else []


def isolated_variables(
    scratch: Path, catalog: Catalog, routes: Sequence[str] = ()
) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    variables |= {"HOME": str(scratch), "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}
    if driver := _driver_folder(scratch / "driver", catalog, routes):
        variables["LD_LIBRARY_PATH"] = str(driver)
    return variables | probe_defaults(scratch)


def _driver_folder(folder: Path, catalog: Catalog, routes: Sequence[str]) -> Path | None:
    """Links to the driver's libraries on LD_LIBRARY_PATH or `routes`, without their neighbours."""
    links: dict[str, Path] = {}
    for entry in filter(None, [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), *routes]):
        for path in Path(entry).absolute().glob("lib*.so*") if os.access(entry, os.R_OK) else ():
            if catalog.is_driver(path.name):
                links.setdefault(path.name, path)
    if not links:
        return None
    folder.mkdir()
    for name, path in links.items():
        (folder / name).symlink_to(path)
    return folder
