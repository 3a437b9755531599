"""What each step of the probe is told, taken from the library graph."""

import os
import posixpath
import re
import shutil
from collections.abc import Mapping
from typing import Any

from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.openings import preloaded_paths
from recipe_lint.linking.subject import Subject
from recipe_lint.model.facts import stem_of
from recipe_lint.support.versions import within

_LINALG = "jax/scipy/linalg.py"
_EXTENSIONS = ("jax_{}*_plugin/*.so", "jaxlib/{}/*.so", "jaxlib/cpu/*.so")


def platform_of(target: Analysis) -> str:
    """As jax spells it."""
    return target.subject.gpu.name.lower()


def plugin_stem(target: Analysis) -> str:
    return f"xla_{platform_of(target)}_plugin"


def plugin_of(target: Analysis) -> str | None:
    pattern = f"jax_plugins/xla_{platform_of(target)}*/{plugin_stem(target)}.so"
    return next(iter(target.source.in_site(pattern)), None)


def has_builtin_backend(target: Analysis) -> bool:
    return any("jax_plugins/" not in backend.opened_as for backend in target.subject.backends)


def tool_lookup(target: Analysis, name: str) -> Lookup | None:
    return next((x for x in target.graph.lookups() if (x.kind, x.name) == ("exec", name)), None)


def plugin_plan(target: Analysis) -> dict[str, Any]:
    subject = target.subject
    preloads = subject.framework.preloads if subject.framework else ()
    paths = [path for each in preloads for path in preloaded_paths(subject.source, each)]
    return {"plugin": plugin_of(target), "preloads": paths, "platform": subject.gpu.name}


def load_plan(target: Analysis) -> dict[str, Any]:
    extensions = _extensions(target)
    versions = next((module for module in extensions if module.endswith("._versions")), None)
    libraries: dict[str, str] = {}
    for lookup in target.graph.lookups(needed_only=True):
        if lookup.kind == "dlopen" and not target.catalog.is_driver(lookup.name):
            libraries.setdefault(lookup.name, lookup.opened_as or lookup.name)
    getters = [lib.version_getter for lib in target.catalog.gpu_libraries if lib.version_getter]
    return plugin_plan(target) | {
        "expects_plugin": target.subject.uses_gpu and not has_builtin_backend(target),
        "extensions": extensions,
        "versions_module": versions,
        "version_getters": getters if versions else [],
        "libraries": libraries,
        "cudnn": next((p for name, p in libraries.items() if stem_of(name) == "libcudnn"), None),
    }


def use_plan(target: Analysis) -> dict[str, Any] | None:
    """None where jax is not installed. One that has lost files still is."""
    packages = (package for package in target.source.in_use() if package.key == "jax")
    listed = [path for package in packages for path in package.paths]
    if not listed and not target.source.in_site("jax/__init__.py"):
        return None
    paths = [*listed, *target.source.in_site(_LINALG)]
    return {"has_linalg": any(path.endswith(f"/{_LINALG}") for path in paths)}


def _extensions(target: Analysis) -> list[str]:
    source = target.subject.source
    modules = [
        source.site_relative(path).partition(".")[0].replace("/", ".")
        for pattern in _EXTENSIONS
        for path in source.in_site(pattern.format(platform_of(target)))
        if not posixpath.basename(path).startswith("lib")
    ]
    if plugin := plugin_of(target):
        # jax imports these, so they must be there whatever the file list says.
        package = plugin.split("/")[-2].replace("xla_", "jax_") + "_plugin"
        modules.append(f"{package}.{platform_of(target)}_plugin_extension")
        modules += [f"{package}._versions"] if platform_of(target) == "cuda" else []
    return list(dict.fromkeys(modules))


def tool_variables(target: Analysis) -> dict[str, str]:
    """Put first the tools that XLA would find by itself, since it prefers the machine's toolkit."""
    folders = [folder.path for folder in target.environment.program_path]
    ptxas, libdevice = tool_lookup(target, "ptxas"), tool_lookup(target, "libdevice")
    if ptxas and ptxas.opened_as:
        folders.insert(0, posixpath.dirname(ptxas.opened_as))
    left = target.environment.left_to_machine if target.subject.backends else ()
    if "ptxas" in left and (machines := shutil.which("ptxas")):
        folders.append(posixpath.dirname(machines))
    variables = {"PATH": ":".join(folders)}
    cuda_root = os.getenv("CUDA_ROOT") if reads_cuda_root(target.subject) else None
    if libdevice and libdevice.opened_as:
        variables["XLA_FLAGS"] = data_folder_flag(libdevice.opened_as)
    elif "libdevice" in left and (root := data_folder_in(os.environ) or cuda_root):
        variables["XLA_FLAGS"] = data_folder_flag(f"{os.path.abspath(root)}/nvvm/")
    return variables


def reads_cuda_root(subject: Subject) -> bool:
    return within(subject.packages[0].version, ">=0.4.35")


def data_folder_flag(libdevice: str) -> str:
    """Tells XLA of the CUDA root that this file is under."""
    root = libdevice.rpartition("/nvvm/")[0]
    quote = "'" if '"' in root else '"'
    return f"--xla_gpu_cuda_data_dir={quote}{root}{quote}"


def data_folder_in(variables: Mapping[str, str]) -> str | None:
    """The CUDA root that XLA_FLAGS names."""
    flags = variables.get("XLA_FLAGS", "")
    given = re.findall(r"--xla_gpu_cuda_data_dir=(\"[^\"]*\"|'[^']*'|\S+)", flags)
    return given[-1].strip("\"'") if given else None
