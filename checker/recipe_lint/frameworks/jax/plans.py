"""What each step of the probe is told, taken from the library graph."""

import posixpath
from collections.abc import Sequence
from typing import Any, NamedTuple

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.graph import LibraryGraph
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.openings import preloaded_paths
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.facts import stem_of

_PLUGIN = "jax_plugins/xla_cuda*/xla_cuda_plugin.so"
_EXTENSIONS = ("jax_cuda*_plugin/*.so", "jaxlib/cuda/*.so", "jaxlib/cpu/*.so")
_COMMON_ARCH = 80


class Installed(NamedTuple):
    """A subject whose files are on this machine, as the static stage understood it."""

    subject: Subject
    environment: Environment
    graph: LibraryGraph
    catalog: Catalog

    @property
    def plugin(self) -> str | None:
        return next(iter(self.subject.source.in_site(_PLUGIN)), None)

    @property
    def has_builtin_backend(self) -> bool:
        return any("jax_plugins/" not in backend.opened_as for backend in self.subject.backends)

    @property
    def is_cuda(self) -> bool:
        return bool(self.subject.claims or self.subject.backends)

    @property
    def has_jax(self) -> bool:
        return bool(self.subject.source.in_site("jax/__init__.py"))

    def tool(self, name: str) -> Lookup | None:
        lookups = (edge.lookup for edge in self.graph.edges if edge.lookup.kind == "exec")
        return next((lookup for lookup in lookups if lookup.name == name), None)


def plugin_plan(target: Installed) -> dict[str, Any]:
    subject = target.subject
    preloads = subject.framework.preloads if subject.framework else ()
    return {
        "plugin": target.plugin,
        "preloads": [path for each in preloads for path in preloaded_paths(subject.source, each)],
    }


def load_plan(target: Installed) -> dict[str, Any]:
    extensions = _extensions(target)
    versions = next((module for module in extensions if module.endswith("._versions")), None)
    libraries: dict[str, str] = {}
    for edge in target.graph.edges:
        lookup = edge.lookup
        is_wanted = lookup.kind == "dlopen" and edge.need != "optional"
        if is_wanted and not target.catalog.is_driver(lookup.name):
            libraries.setdefault(lookup.name, lookup.opened_as or lookup.name)
    getters = [lib.version_getter for lib in target.catalog.cuda_libraries if lib.version_getter]
    return plugin_plan(target) | {
        "expects_plugin": target.is_cuda and not target.has_builtin_backend,
        "extensions": extensions,
        "versions_module": versions,
        "version_getters": getters if versions else [],
        "libraries": libraries,
        "cudnn": next((p for name, p in libraries.items() if stem_of(name) == "libcudnn"), None),
    }


def _extensions(target: Installed) -> list[str]:
    source = target.subject.source
    modules = [
        source.site_relative(path).partition(".")[0].replace("/", ".")
        for pattern in _EXTENSIONS
        for path in source.in_site(pattern)
        if not posixpath.basename(path).startswith("lib")
    ]
    if target.plugin:
        # jax imports these two, so they must be there whatever the file list says.
        package = target.plugin.split("/")[-2].replace("xla_", "jax_") + "_plugin"
        modules += [f"{package}.cuda_plugin_extension", f"{package}._versions"]
    return list(dict.fromkeys(modules))


def compile_archs(target: Installed, asked: Sequence[GpuArch]) -> list[int]:
    """Those asked for, or the oldest and the newest that the build has code for."""
    if asked:
        return sorted({arch.number for arch in asked})
    built = {arch.number for backend in target.subject.backends for arch in backend.facts.gpu_archs}
    return sorted({min(built, default=_COMMON_ARCH), max(built, default=_COMMON_ARCH)})


def tool_variables(target: Installed) -> dict[str, str]:
    """Put first the tools that XLA would find by itself, since it prefers the host's toolkit."""
    folders = [folder.path for folder in target.environment.program_path]
    ptxas, libdevice = target.tool("ptxas"), target.tool("libdevice")
    if ptxas and ptxas.opened_as:
        folders.insert(0, posixpath.dirname(ptxas.opened_as))
    variables = {"PATH": ":".join(folders)}
    if libdevice and libdevice.opened_as:
        variables["XLA_FLAGS"] = data_folder_flag(libdevice.opened_as)
    return variables


def data_folder_flag(libdevice: str) -> str:
    """Tells XLA of the CUDA root that this file is under."""
    root = libdevice.rpartition("/nvvm/")[0]
    quote = "'" if '"' in root else '"'
    return f"--xla_gpu_cuda_data_dir={quote}{root}{quote}"
