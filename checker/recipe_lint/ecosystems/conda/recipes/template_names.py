"""The names that the build tools give to a template, without any that could run or read."""

import datetime
import re
import time
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NoReturn

from recipe_lint.ecosystems.conda.spelling import platform_of
from recipe_lint.support.versions import release, within

Variant = Mapping[str, str]

_COMPILERS = {"c": "gcc", "cxx": "gxx", "fortran": "gfortran"}
_CPUS = ("x86_64", "aarch64", "ppc64le", "s390x", "arm64", "armv6l", "armv7l", "riscv64")
_FOLDERS = ("PREFIX", "BUILD_PREFIX", "SRC_DIR", "RECIPE_DIR", "SP_DIR", "STDLIB_DIR", "SYS_PREFIX")
_PROGRAMS = ("PYTHON", "R", "PERL", "LUA", "CPU_COUNT", "CONDA_PREFIX", "CMAKE_ARGS")
_READERS = (
    "load_setup_py_data",
    "load_setuptools",
    "load_file_regex",
    "load_file_data",
    "load_npm",
)
# conda-build learns these from a first rendering. They are put in afterwards.
LATER = {name: f"{name}_LATER" for name in ("PKG_NAME", "PKG_VERSION", "PKG_BUILDNUM")}
# The hash depends on the solved environment.
NO_HASH = "0000000"
# conda-build learns these from a git source. No table of ours describes such a version.
_GIT = {
    "GIT_DESCRIBE_TAG": "9999",
    "GIT_DESCRIBE_TAG_PEP440": "9999",
    "GIT_DESCRIBE_NUMBER": "0",
    "GIT_DESCRIBE_HASH": f"g{NO_HASH}",
    "GIT_BUILD_STR": f"0_g{NO_HASH}",
    "GIT_FULL_HASH": "0" * 40,
}


def selector_names(variant: Variant) -> dict[str, Any]:
    numbers = {name: int(v) for name, v in variant.items() if re.fullmatch("[0-9]{1,18}", v)}
    return _common_names(variant) | numbers


def _common_names(variant: Variant) -> dict[str, Any]:
    target = variant.get("target_platform", "linux-64")
    system, _, cpu = target.partition("-")
    python = "".join(map(str, release(variant.get("python", "3.12"))[:2])) or "0"
    environ = {**variant, "CF_CUDA_ENABLED": "True"}
    names: dict[str, Any] = {name: name == system for name in ("linux", "osx", "win", "emscripten")}
    names |= {name: name == {"64": "x86_64"}.get(cpu, cpu) for name in _CPUS}
    names |= {
        f"{name}{bits}": target == f"{name}-{bits}"
        for name in ("linux", "win")
        for bits in (32, 64)
    }
    names |= {"unix": system != "win", "x86": cpu in ("32", "64"), "arm": cpu.startswith("arm")}
    names |= {"py": int(python), f"py{python}": True, "py3k": python[0] == "3"}
    names |= {"py2k": python[0] == "2", "np": int(_short(variant.get("numpy", "2.0")) or 0)}
    names |= {"int": int, "float": float, "str": str, "len": len, "bool": bool, "tuple": tuple}
    names |= {
        "os": SimpleNamespace(environ=environ, getenv=environ.get, sep="/"),
        "environ": environ,
    }
    platforms = ("target_platform", "build_platform", "host_platform")
    truths = {"true": True, "false": False}
    settings = {name: truths.get(value.lower(), value) for name, value in variant.items()}
    return names | dict.fromkeys(platforms, target) | settings


def _short(version: str) -> str:
    return "".join(map(str, release(version)[:2]))


def meta_names(variant: Variant) -> dict[str, Any]:
    """For meta.yaml. Its pins come out as bare names, since no rule needs their versions."""
    names = _common_names(variant)
    python, numpy = variant.get("python", "3.12"), variant.get("numpy", "2.0")
    environ = {name: f"${name}" for name in (*_FOLDERS, *_PROGRAMS)} | LATER | _GIT
    environ |= {"PKG_HASH": NO_HASH, "SHLIB_EXT": ".so", "PKG_BUILD_STRING": "placeholder"}
    environ |= {"CONDA_PY": _short(python), "CONDA_NPY": _short(numpy)}
    environ |= {"PY_VER": ".".join(python.split(".")[:2]), "NPY_VER": numpy, "PY3K": "1"}

    cpu = variant.get("cdt_arch") or platform_of(names["target_platform"]).machine

    def tool(kind: str, language: str) -> str:
        name = variant.get(f"{language}_{kind}") or _COMPILERS.get(language, language)
        version = variant.get(f"{language}_{kind}_version", "")
        pin = f"{version}.*" if re.fullmatch(r"[0-9.]+", version) else ""
        return f"{name}_{names['target_platform']} {pin}".strip()

    def needs_source(*arguments: object, **options: object) -> NoReturn:
        raise ValueError("it reads or runs the package's source, which a static check cannot")

    functions = {
        "compiler": lambda language: tool("compiler", language),
        "stdlib": lambda language: tool("stdlib", language),
        "cdt": lambda name: f"{name}-{variant.get('cdt_name', 'conda')}-{cpu}",
        "pin_subpackage": lambda subpackage_name, *rest, **options: subpackage_name,
        "pin_compatible": lambda package_name, *rest, **options: package_name,
        "resolved_packages": lambda *arguments: [],
        "datetime": SimpleNamespace(datetime=datetime.datetime, date=datetime.date),
        "time": SimpleNamespace(strftime=time.strftime, strptime=time.strptime),
        **dict.fromkeys(_READERS, needs_source),
    }
    # Unlike a selector, a template sees every setting as text.
    return names | environ | dict(variant) | functions | {"environ": environ | names["environ"]}


def script_names(variant: Variant, context: Mapping[str, Any]) -> dict[str, Any]:
    """For the script in a recipe.yaml, which rattler-build renders only as it builds."""
    names = meta_names(variant)
    environ = names["environ"]
    env = SimpleNamespace(
        get=lambda name, default=None: environ.get(name, f"${name}"), exists=environ.__contains__
    )
    matches = {
        "match": lambda version, allowed: bool(release(version)) and within(version, allowed)
    }
    return (
        names
        | _common_names(variant)
        | {n: f"${n}" for n in LATER}
        | matches
        | {"env": env, **context}
    )
