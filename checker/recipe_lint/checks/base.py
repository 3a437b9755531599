"""What a check is given, what it may answer, and how it is registered."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.linking.build import build_graph
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.graph import LibraryGraph
from recipe_lint.linking.programs import Hosts
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import SymbolQuery
from recipe_lint.model.options import Options
from recipe_lint.model.package import Ecosystem
from recipe_lint.model.report import RecipeLine
from recipe_lint.model.source import Source
from recipe_lint.model.steps import StepResult

if TYPE_CHECKING:
    from recipe_lint.runtime.machine.facts import Host

# In `Hit.about`: it explains every finding of the rules that its own rule names.
EVERYTHING = "*"


@dataclass(eq=False)
class Context:
    subject: Subject
    environment: Environment
    catalog: Catalog
    options: Options
    # The solver's explanation if the dependencies have no solution; "" if they have one.
    unsolvable: str | None = None
    runtime: Mapping[str, StepResult] = field(default_factory=dict)
    # What `doctor` knows about the machine.
    host: "Host | None" = None

    @property
    def source(self) -> Source:
        return self.subject.source

    @cached_property
    def graph(self) -> LibraryGraph:
        return build_graph(self.subject, self.environment, self.catalog)

    @cached_property
    def hosts(self) -> Hosts:
        return Hosts(self.subject, self.environment, self.graph, self.catalog)


class Hit(NamedTuple):
    """One cause. The rule's YAML turns it into a finding."""

    # For the placeholders in the message and the fix.
    values: Mapping[str, object]
    # A path in the source's tree.
    file: str | None = None
    evidence: tuple[str, ...] = ()
    case: str = "default"
    about: tuple[str, ...] = ()
    recipe: RecipeLine | None = None
    # Whose terms the fix is in, if not the subject's.
    ecosystem: Ecosystem | None = None


class CannotTell(NamedTuple):
    reason: str


class DoesNotApply(NamedTuple):
    pass


class NoParameters(NamedTuple):
    pass


Results = Iterator[Hit | CannotTell | DoesNotApply]
# What a check reads, which decides when it can run.
Reads = Literal["metadata", "binaries", "runtime", "host", "configuration"]
P = TypeVar("P")


class Check(NamedTuple):
    run: Callable[[Context, Any], Results]
    parameters: type
    reads: Reads
    symbols: Callable[[Any], tuple[SymbolQuery, ...]] | None


_CHECKS: dict[str, Check] = {}


def check(
    name: str,
    parameters: type[P],
    reads: Reads,
    symbols: Callable[[P], tuple[SymbolQuery, ...]] | None = None,
) -> Callable[[Callable[[Context, P], Results]], Callable[[Context, P], Results]]:
    """`parameters` is the record for a rule's `with`; `symbols` says what to read from .symtab."""

    def register(function: Callable[[Context, P], Results]) -> Callable[[Context, P], Results]:
        _CHECKS[name] = Check(function, parameters, reads, symbols)
        return function

    return register


@cache
def all_checks() -> Mapping[str, Check]:
    for name in ("checks", "vendors.nvidia.checks", "frameworks.jax.checks"):
        package = importlib.import_module(f"recipe_lint.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    return _CHECKS
