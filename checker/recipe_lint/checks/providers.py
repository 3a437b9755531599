"""The package to add for a library or tool, in the subject's ecosystem."""

from collections.abc import Mapping
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.package import Ecosystem


class Wanted(NamedTuple):
    # Where a conda prefix would have it.
    path: str
    provider: str | None
    is_cuda: bool

    @property
    def file_name(self) -> str:
        return self.path.rpartition("/")[2]


def wanted_by(lookup: Lookup, context: Context) -> Wanted:
    framework = context.subject.framework
    if framework and lookup.kind == "exec":
        tool = next(tool for tool in framework.tools if tool.name == lookup.name)
        return Wanted(tool.path, package_to_add(tool.path, tool.packages, context), True)
    is_cuda = context.catalog.cuda_library(lookup.name) is not None
    return Wanted(f"lib/{lookup.name}", library_provider(lookup.name, context), is_cuda)


def package_to_add(path: str, packages: Mapping[Ecosystem, str], context: Context) -> str | None:
    """The provider of a path under a conda prefix, in the subject's ecosystem."""
    subject = context.subject
    if subject.ecosystem == "conda":
        return next(iter(context.catalog.conda_providers(path, subject.cuda_major)), None)
    name = packages.get(subject.ecosystem)
    if name is None or subject.ecosystem != "pip":
        return name
    declared = (need.name for package in subject.packages for need in package.depends)
    suffix = f"-cu{subject.cuda_major}" if (subject.cuda_major or 99) < 13 else ""
    return next((n for n in declared if name in (n, n.rpartition("-cu")[0])), name + suffix)


def library_provider(name: str, context: Context) -> str | None:
    library = context.catalog.cuda_library(name)
    return package_to_add(f"lib/{name}", library.packages if library else {}, context)
