"""The packages of an environment that have to do with a GPU, and that no rule file names."""

from collections.abc import Sequence

from recipe_lint.model.binary import ElfFacts, ElfRequest, is_library_name
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source
from recipe_lint.support.text import matches


def may_be_binary(path: str, source: Source) -> bool:
    if is_library_name(path) or "/bin/" in path:
        return True
    # A prebuilt program may lie anywhere.
    found = "." not in path.rpartition("/")[2] and source.tree.find(path)
    return bool(found and found.entry.executable)


def gpu_users(
    source: Source, catalog: Catalog, request: ElfRequest, among: Sequence[Package]
) -> list[Package]:
    """Those with a binary that holds GPU code, or links a GPU library or a framework."""
    glance = request._replace(contents=False, glance=True, names_in=(), symbols=())
    own = [name for framework in catalog.frameworks for name in framework.own_libraries]

    def uses_gpu(path: str) -> bool:
        found = (
            may_be_binary(path, source)
            and not catalog.is_inert(source.show(path))
            and source.tree.find(path)
        )
        facts = found and found.entry.kind == "file" and source.tree.binary(found.path, glance)
        return isinstance(facts, ElfFacts) and (
            facts.has_gpu_code
            or any(catalog.gpu_library(name) or matches(name, own) for name in facts.needed)
        )

    return [
        package
        for package in among
        if not catalog.framework_of(package.name)
        if not matches(package.key, catalog.vendor_packages)
        if any(uses_gpu(path) for path, listed in package.files.items() if not listed.is_link)
    ]
