"""What the core asks of a framework. Each folder's `framework.py` has one as `FRAMEWORK`.

A framework that needs no scanner and no probe needs no code: a rule file describes it.
"""

from collections.abc import Mapping
from functools import cache

from recipe_lint.binaries.scanning import Scanner
from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.subject import Subject
from recipe_lint.support.registry import import_from_each


class Framework:
    # As a rule file's `probe` gives it.
    name: str
    # Its probe is for every package that has no other.
    is_default = False
    # What its users import. The last is the package that holds its compiled code.
    modules: tuple[str, ...] = ()
    # In site-packages: what only its GPU builds have. An extension is tried with such a build.
    gpu_files: tuple[str, ...] = ()
    # The part of it that compiles GPU code.
    compiler = "its compiler"
    # The variable by which a user tells it of the machine's GPU toolkit.
    toolkit_variable = "the framework's own variable"
    # They are run on every binary, since one framework may be built into another.
    scanners: tuple[Scanner, ...] = ()
    # Variables: those that `doctor` shows, those that it suspects when a step fails, and those
    # that every probe is given. None takes a variable away.
    shown_variables: tuple[str, ...] = ()
    suspect_variables: tuple[str, ...] = ()
    probe_variables: Mapping[str, str | None] = {}

    def is_extended_by(self, subject: Subject) -> bool:
        """Whether its probe is also the one for this package of someone else's."""
        return False

    def isolating_variables(self, analysis: Analysis) -> dict[str, str]:
        """What keeps it to the target's own tools. Raises CannotRunHereError."""
        return {}

    def toolkit_setting(self, subject: Subject) -> str:
        """What its user sets to a toolkit's root."""
        return self.toolkit_variable

    def toolkits_in(self, variables: Mapping[str, str], subject: Subject) -> dict[str, str | None]:
        """By variable: the GPU toolkit that the user tells it to use."""
        return {self.toolkit_variable: variables.get(self.toolkit_variable)}


@cache
def frameworks() -> Mapping[str, Framework]:
    found = (module.FRAMEWORK for module in import_from_each("framework", "frameworks"))
    return {each.name: each for each in found}


def framework_of(subject: Subject) -> Framework:
    """The one whose probe is to be run."""
    if subject.framework and subject.framework.probe:
        return frameworks()[subject.framework.probe.text]
    everyone = frameworks().values()
    return max(everyone, key=lambda each: (each.is_extended_by(subject), each.is_default))
