"""What is asked for, with the package that would provide it."""

from collections.abc import Mapping

from recipe_lint.ecosystems.interface import provision_of
from recipe_lint.linking.analysis import Situation
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.facts import Tool
from recipe_lint.model.requirement import EcosystemName
from recipe_lint.model.verdict import Wanted
from recipe_lint.vendors.interface import vendors


def wanted_by(lookup: Lookup, situation: Situation) -> Wanted:
    if lookup.kind != "exec":
        return wanted_library(lookup.name, situation)
    return wanted_tool(next(t for t in situation.subject.tools if t.name == lookup.name), situation)


def wanted_tool(tool: Tool, situation: Situation) -> Wanted:
    provider = _provider(tool.path, tool.packages, situation.subject.likely_major, situation)
    return Wanted(tool.path, provider, True, tool.name)


def wanted_library(name: str, situation: Situation) -> Wanted:
    path, library = f"lib/{name}", situation.catalog.gpu_library(name)
    known = library.packages if library else {}
    majors = library.majors_of(name) if library else frozenset()
    major = situation.subject.likely_major or max(majors, default=None)
    provider = _provider(path, known, major, situation)
    return Wanted(path, provider, bool(library), situation.catalog.library_key(name))


def _provider(
    path: str, known: Mapping[EcosystemName, str], major: int | None, situation: Situation
) -> str | None:
    """The package to add, as the subject's ecosystem and the GPU's vendor call it."""
    subject = situation.subject
    name = provision_of(subject).provider_of(
        path, known.get(EcosystemName(subject.ecosystem)), situation
    )
    return name and vendors()[subject.gpu].package_name(name, subject, major)
