"""Whether an installed package works, by a real import and `ldd -r`. It uses none of our code."""

import csv
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

# What a conda package may take from the machine: glibc, the driver, OpenGL and X11.
_SYSTEM = re.compile(
    r"ld-linux|linux-vdso|lib(c|m|mvec|dl|pthread|rt|util|resolv|nsl|anl|crypt|nss_\w+|cuda|nvidia-ml"
    r"|GL|GLX|GLdispatch|X11|Xext|Xrender|Xau|Xdmcp|xcb|ICE|SM|bsd|md)\.so"
)
_IMPORT = "import {}, sys; sys.stdout.write(open('/proc/self/maps').read())"
_NOT_MODULES = ("test", "tests", "examples", "docs", "benchmarks")


def files_of(prefix: Path, name: str) -> list[Path]:
    for record in prefix.glob(f"conda-meta/{name}-*.json"):
        if (written := json.loads(record.read_text()))["name"] == name:
            return [prefix / file for file in written["files"]]
    for record in prefix.glob("lib/python*/site-packages/*.dist-info/RECORD"):
        if re.sub(r"[_.]+", "-", record.parent.name.partition("-")[0].lower()) == name:
            rows = csv.reader(record.read_text().splitlines())
            return [(record.parent.parent / row[0]).resolve() for row in rows]
    return []


def is_binary(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(20)
    return head[:4] == b"\x7fELF" and head[16] in (2, 3) and head[18] == 62  # x86-64


def modules_of(binaries: list[Path]) -> set[str]:
    """The outermost Python packages, or lone extensions, that hold these binaries."""
    names = set()
    for path in binaries:
        site, found, rest = str(path).partition("/site-packages/")
        *folders, file = rest.split("/")
        tops = (folders[: depth + 1] for depth in range(len(folders)))
        top = next((x for x in tops if Path(site + found, *x, "__init__.py").exists()), None)
        if found and not top and re.fullmatch(r"(?!lib)\w+\.([\w-]+\.)?so", file):
            top = [*folders, file.partition(".")[0]]
        if top and all(map(str.isidentifier, top)) and top[0] not in _NOT_MODULES:
            names.add(".".join(top))
    return names


def complaints(prefix: Path, binaries: list[Path], driver: Path) -> Iterator[str]:
    """`driver` is a folder with NVIDIA's stubs of the driver, which let GPU code load."""
    is_conda = (prefix / "conda-meta").is_dir()

    def run(*command: str | Path) -> tuple[bool, str]:
        with tempfile.TemporaryDirectory() as home:
            variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": home}
            variables |= {"LD_LIBRARY_PATH": str(driver), "JAX_PLATFORMS": "cpu"}
            variables |= {"CONDA_PREFIX": str(prefix)} if is_conda else {}
            offline = ["timeout", "-s", "KILL", "90", "unshare", "-rn", *command]
            options = {"stdin": subprocess.DEVNULL, "text": True, "errors": "replace"}
            done = subprocess.run(offline, env=variables, cwd=home, capture_output=True, **options)
        return done.returncode == 0, done.stdout + done.stderr

    def borrowed(said: str) -> list[str]:
        names = re.findall(r" (?:/usr)?/lib\S*/(lib\S+\.so\S*)", said) if is_conda else []
        return [f"takes {name} from the machine" for name in names if not _SYSTEM.match(name)][:1]

    modules = modules_of(binaries) if (prefix / "bin/python").exists() else set()
    for module in sorted(modules)[:8]:
        works, said = run(prefix / "bin/python", "-B", "-c", _IMPORT.format(module))
        faults = borrowed(said) if works else [said.strip().rpartition("\n")[2][:200] or "died"]
        yield from (f"import {module}: {fault}" for fault in faults)
    public = [x for x in binaries if x.parent in (prefix / "bin", prefix / "lib")]
    for path in {x.resolve(): x for x in public or (() if modules else binaries)}.values():
        # A library may leave symbols to the program that loads it.
        is_program, said = path.parent.name == "bin", run("ldd", "-r", path)[1]
        wrong = r".*not found.*" + r"|undefined symbol: \S+" * is_program
        faults = re.findall(wrong, said)[:1] or borrowed(said)
        yield from (f"ldd {path.name}: {fault.strip()[:200]}" for fault in faults)
