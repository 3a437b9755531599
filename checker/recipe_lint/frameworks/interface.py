"""What the core asks of a framework. Each folder's `framework.py` has one as `FRAMEWORK`.

A framework that needs no scanner and no probe needs no code: a rule file describes it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from recipe_lint.binaries.scanning import Scanner
from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.subject import Subject
from recipe_lint.support.registry import import_from_each

if TYPE_CHECKING:
    from recipe_lint.runtime.launcher import Launcher
    from recipe_lint.runtime.steps import Steps


class Framework(ABC):
    # As a rule file's `probe` gives it, and as it is written in a sentence.
    name: str
    title: str
    # What its users import. The last is the package that holds its compiled code.
    modules: tuple[str, ...]
    # The part of it that compiles GPU code.
    compiler = "its compiler"
    # They are run on every binary, since one framework may be built into another.
    scanners: tuple[Scanner, ...] = ()
    # Variables: those that `doctor` shows, those that it suspects when a step fails, and those
    # that every probe is given. None takes a variable away.
    shown_variables: tuple[str, ...] = ()
    suspect_variables: tuple[str, ...] = ()
    probe_variables: Mapping[str, str | None] = {}

    @abstractmethod
    def steps(
        self, analysis: Analysis, launcher: "Launcher", variables: Mapping[str, str]
    ) -> "Steps": ...

    def isolating_variables(self, analysis: Analysis) -> dict[str, str]:
        """What keeps it to the target's own tools. Raises CannotRunHereError."""
        return {}

    def toolkits_in(self, variables: Mapping[str, str]) -> dict[str, str | None]:
        """By variable: the GPU toolkit that the user tells it to use."""
        return {}


@cache
def frameworks() -> Mapping[str, Framework]:
    found = (module.FRAMEWORK for module in import_from_each("framework", "frameworks"))
    return {each.name: each for each in found}


def framework_of(subject: Subject) -> Framework | None:
    probe = subject.framework.probe if subject.framework else None
    return frameworks()[probe.text] if probe else None
