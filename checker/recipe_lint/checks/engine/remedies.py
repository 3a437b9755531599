"""A package rule's fix speaks to a packager. These speak to whoever has installed the package."""

from dataclasses import replace

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context
from recipe_lint.checks.providers import library_provider, package_to_add
from recipe_lint.ecosystems.conda.providers import leaves_cuda_to_host
from recipe_lint.model.report import Finding
from recipe_lint.support.text import listing

_REINSTALL = "install JAX into a new environment, and if that fails too, send this to its packager"
_BY_RULE = {
    "gpu-arch-missing": "install a JAX that is built for this GPU; an old GPU needs an older CUDA",
    "runtime-device-failed": (
        "run another CUDA program on that GPU, and `sudo dmesg | grep -i xid`; if they show "
        "nothing wrong, send this to JAX's packager"
    ),
    **dict.fromkeys(
        (
            "cuda-backend-missing",
            "duplicate-registration",
            "executable-stack",
            "pjrt-plugin-missing",
            "runtime-compile-failed",
            "runtime-load-failed",
            "wrong-architecture",
        ),
        _REINSTALL,
    ),
}
_ABSENCES = ("cuda-library-missing", "cuda-tool-missing", "library-missing")


def takes_cuda_from_machine(context: Context) -> bool:
    """As `jax[cuda12-local]` does."""
    alone = replace(context.environment, includes_host=False)
    return leaves_cuda_to_host(context.subject, alone, context.catalog)


def for_the_user(finding: Finding, context: Context) -> Finding:
    fix = _to_provide(finding, context) if finding.rule in _ABSENCES else _BY_RULE.get(finding.rule)
    return replace(finding, fix=fix or finding.fix, recipe=None)


def _to_provide(finding: Finding, context: Context) -> str | None:
    subject = context.subject
    if finding.rule != "library-missing" and takes_cuda_from_machine(context):
        where = "set CUDA_ROOT to its root"
        if finding.rule == "cuda-library-missing":
            where = "add its folder to LD_LIBRARY_PATH"
        return (
            f"this JAX takes CUDA from the machine: install the one for CUDA {subject.cuda_major} "
            f'and {where}, or run `pip install "jax[cuda{subject.cuda_major}]"`, which brings it'
        )
    tools = subject.framework.tools if subject.framework else ()
    providers = [
        *(package_to_add(t.path, t.packages, context) for t in tools if t.name in finding.about),
        *(
            library_provider(edge.lookup.name, context)
            for edge in context.graph.edges
            if edge.lookup.failed
            and evidence.keys_of(edge.lookup.name, context)[-1] in finding.about
        ),
    ]
    installed = {package.key for package in context.source.packages}
    absent = list(dict.fromkeys(name for name in providers if name and name not in installed))
    if absent and subject.ecosystem != "nix":
        return f"run `{subject.ecosystem} install {' '.join(absent)}`"
    if not any(providers) and finding.rule == "library-missing":
        return f"install {listing(finding.about)}, and if need be add its folder to LD_LIBRARY_PATH"
    return None
