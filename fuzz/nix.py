"""The Nix reader: references, propagated inputs, links, Python's wrappers and glibc's folders."""

from pathlib import Path

from fixtures.elf_edits import crafted, linking
from fixtures.packages import SITE, dist_info, link, write
from fuzz.installed import Installations

_NAMES = ("glibc-2.40", "python3-3.11.9", "cuda12.9-libcufft-11.4-lib", "python3.11-jaxlib-0.9.2")
GLIBC, PYTHON, CUFFT, JAXLIB, ENV = (
    f"/nix/store/{letter * 32}-{name}"
    for letter, name in zip("ghijk", (*_NAMES, "python3-3.11.9-env"), strict=True)
)
_SHELL_WRAPPER = f"""#! {PYTHON}/bin/bash -e
export NIX_PYTHONPATH='{ENV}/{SITE}'
LD_LIBRARY_PATH=${{LD_LIBRARY_PATH/':''{CUFFT}/lib'':'/':'}}
LD_LIBRARY_PATH='{CUFFT}/lib'$LD_LIBRARY_PATH
exec "{ENV}/bin/.python-wrapped" "$@"
"""
_C_WRAPPER = f"\0makeCWrapper '{PYTHON}/bin/python3.11' \\\n --suffix 'PATH' ':' '{CUFFT}/bin'\0"


def _store(root: Path) -> list[tuple[str, Path]]:
    def at(path: str) -> Path:
        return root / path.lstrip("/")

    site = f"{JAXLIB}/{SITE}"
    extension = linking(["libcufft.so.11", "libc.so.6"], [f"{CUFFT}/lib", "/run/opengl-driver/lib"])
    write(at(f"{GLIBC}/lib/libc.so.6"), crafted())
    own = [
        write(at(f"{site}/jaxlib/_jax.so"), extension),
        write(at(f"{JAXLIB}/nix-support/propagated-build-inputs"), f"{PYTHON} {CUFFT}\n"),
        link(at(f"{site}/jaxlib/cuda/bin/ptxas"), f"{CUFFT}/bin/ptxas"),
        write(at(f"{CUFFT}/bin/ptxas"), f"#!{PYTHON}/bin/python3.11\n", executable=True),
        write(at(f"{CUFFT}/lib/libcufft.so.11"), linking(["libc.so.6"], [f"{GLIBC}/lib"])),
        write(at(f"{GLIBC}/lib/ld-linux-x86-64.so.2"), crafted(f"\0{CUFFT}/lib/\0".encode())),
        write(at(f"{PYTHON}/bin/python3.11"), linking([], [f"{GLIBC}/lib"]), executable=True),
        link(at(f"{PYTHON}/bin/python"), "python3.11"),
    ]
    dist_info(at(site), "jaxlib", "0.9.2")
    own += sorted(at(site).glob("*.dist-info/*"))
    modules = sorted(at(site).iterdir())
    around = [
        write(at(f"{ENV}/bin/python"), _SHELL_WRAPPER, executable=True),
        write(at(f"{ENV}/bin/.python-wrapped"), crafted(_C_WRAPPER.encode()), executable=True),
        *(link(at(f"{ENV}/{SITE}/{p.name}"), f"{site}/{p.name}") for p in modules),
    ]
    return [(JAXLIB, path) for path in own] + [(ENV, path) for path in around]


_INSTALLATIONS = Installations("nix", _store)
seeds, parse = _INSTALLATIONS.seeds, _INSTALLATIONS.parse
