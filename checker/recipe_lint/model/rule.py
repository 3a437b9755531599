"""A rule as its YAML states it. docs/writing-rules.md describes each key."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, NewType

from recipe_lint.model.requirement import EcosystemName
from recipe_lint.support.records import Regex
from recipe_lint.support.versions import ANY_VERSION, Versions
from recipe_lint.support.yaml_nodes import Node

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

# One text, or one for each ecosystem's name and for "any".
FixKey = NewType("FixKey", str)
Fix = Mapping[FixKey, str] | str
# What a user can demand of a subject: a GPU platform, its major, that it fits a machine's GPUs,
# driver and glibc, and a run on a GPU.
Demand = Literal["expect", "expect-major", "gpu-arch", "driver", "glibc", "require-gpu"]
FaultPlace = Literal["packages", "machine", "variables", "undecided"]


class When(NamedTuple):
    """Every condition that is given must hold."""

    framework: str | None = None
    # Shell patterns. One of the subject's packages must match, in a version within `versions`.
    packages: tuple[str, ...] = ()
    versions: Versions = ANY_VERSION
    cuda: bool | None = None
    # It is meant to use a GPU of whichever platform, and the platform that it is judged for.
    gpu: bool | None = None
    platform: str | None = None
    ecosystems: tuple[EcosystemName, ...] = ()
    # It is judged inside a container image, or under --root.
    image: bool | None = None


class Case(NamedTuple):
    """Other words or another severity for one way in which a check can fail."""

    message: str | None = None
    fix: Fix | None = None
    installed_fix: tuple[Fix, ...] = ()
    severity: Severity | None = None
    recipe_line: tuple[Regex, ...] = ()


class Effect(NamedTuple):
    """Findings of other rules that are only consequences of this rule's."""

    # Shell patterns for their ids.
    rules: tuple[str, ...]
    # Those about the same library or symbol; also those about a library that links it; or all.
    scope: Literal["same", "linking", "all"] = "all"
    # Only those that are about this.
    about: str | None = None


class Doctor(NamedTuple):
    """How a rule differs under `doctor`, which speaks to a user and not to a packager."""

    # It never explains why a GPU is not used.
    skip: bool = False
    # Another check, which then runs whatever `when` says.
    check: str | None = None
    # Among findings of one severity, the lowest comes first.
    order: int = 50
    fault_in: FaultPlace = "packages"
    # What an error of this rule causes. Those findings are dropped.
    causes: tuple[Effect, ...] = ()
    # Rules whose findings about the same thing become evidence for this one's.
    absorbs: tuple[str, ...] = ()
    # Any error in the packages is a cause of this rule's findings.
    follows_package_errors: bool = False
    # After a finding of this rule the device step could only fail, so it is skipped.
    blocks_device: bool = False
    fix: str | None = None
    # For something absent, the first of these that applies: the packages leave the GPU libraries
    # to the machine; its provider is known, and not installed; no provider is known.
    left_to_machine: Case = Case()
    not_installed: Case = Case()
    no_provider: Case = Case()


class BeforeBuild(NamedTuple):
    """How a rule judges a recipe. Without this it waits for the built package."""

    # By default the rule's own, with the rule's own parameters.
    check: str | None = None
    with_: Node | None = None
    # It needs no recipe, and so also judges a package under --quick.
    quick: bool = False


class Rule(NamedTuple):
    node: Node
    id: str
    severity: Severity
    summary: str
    check: str
    message: str
    fix: Fix
    # For whoever has installed the package: the first of these whose placeholders are all known.
    installed_fix: tuple[Fix, ...] = ()
    explanation: str = ""
    when: When = When()
    with_: Node | None = None
    cases: Mapping[str, Case] = {}
    # Patterns for the recipe line to change, best first.
    recipe_line: tuple[Regex, ...] = ()
    # Rules whose findings about the same thing are consequences of this one's.
    explains: tuple[str, ...] = ()
    # The demands that it decides. It then runs even if other rules were selected.
    decides: tuple[Demand, ...] = ()
    # Its findings keep a package from being installed or imported, and so are told first.
    stops_import: bool = False
    # Former ids.
    aliases: tuple[str, ...] = ()
    before_build: BeforeBuild | None = None
    doctor: Doctor = Doctor()


class Variant(NamedTuple):
    """How a rule differs for some subjects, such as those of one framework or one GPU platform."""

    node: Node
    rule: str
    # It takes the place of the rule's own, and so may also widen it.
    when: When
    check: str | None = None
    with_: Node | None = None
    message: str | None = None
    fix: Fix | None = None
    installed_fix: tuple[Fix, ...] | None = None
    # These are added to the rule's own.
    cases: Mapping[str, Case] = {}
    before_build: BeforeBuild | None = None
    doctor: Doctor | None = None

    def applied_to(self, rule: Rule) -> Rule:
        given = {name: value for name, value in self._asdict().items() if value is not None}
        given |= {"cases": {**rule.cases, **self.cases}}
        del given["rule"]
        # With a check of its own, it takes neither the rule's parameters nor its way with recipes.
        bare = rule._replace(with_=None, before_build=None) if self.check else rule
        return bare._replace(**given)
