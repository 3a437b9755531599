"""The readers of conda prefixes and virtual environments, and the rules on what they give."""

from pathlib import Path

from fixtures import small_jax
from fixtures.elf_edits import linking
from fixtures.packages import SITE, write
from fuzz.installed import Installations


def _prefixes(root: Path) -> list[tuple[str, Path]]:
    conda = small_jax.conda_prefix(root / "conda", root / "parts/conda")
    venv = small_jax.venv(root / "venv", root / "parts/pip")
    without_record = next((venv / SITE).glob("nvidia_nccl*.dist-info"))
    (without_record / "RECORD").unlink()
    in_conda = [
        next(conda.glob("conda-meta/jaxlib-*")),
        next(conda.glob("conda-meta/libcufft-dev-*")),
        conda / "lib/libcufft.so",
        write(conda / "lib/libcusolver.so.11", linking(["libcufft.so.11", "libc.so.6"])),
        conda / SITE / small_jax.PLUGIN,
    ]
    in_venv = [
        venv / "pyvenv.cfg",
        write(without_record / "top_level.txt", "nvidia/nccl\n"),
        write(venv / SITE / "jaxlib/version.py", f'_release_version = "{small_jax.VERSION}"\n'),
        *sorted((venv / SITE).glob("jax_cuda12_plugin-*.dist-info/*")),
        next((venv / SITE).glob("jax-*.dist-info/METADATA")),
    ]
    return [("/conda", path) for path in in_conda] + [("/venv", path) for path in in_venv]


_INSTALLATIONS = Installations("prefixes", _prefixes)
seeds, parse = _INSTALLATIONS.seeds, _INSTALLATIONS.parse
