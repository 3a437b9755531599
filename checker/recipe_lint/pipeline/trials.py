"""For --resolution lowest: one subject, checked again with other versions of its dependencies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from recipe_lint.checks.base import Context, Floors
from recipe_lint.checks.engine.evaluation import evaluate
from recipe_lint.checks.engine.setup import Setup
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Requirement
from recipe_lint.model.source import Source
from recipe_lint.pipeline.floors import FloorSearch, Trial
from recipe_lint.pipeline.running import running
from recipe_lint.pipeline.surroundings import Surroundings, solve
from recipe_lint.support.errors import CheckError


def direct_needs(source: Source, packages: Sequence[Package]) -> list[Requirement]:
    """Those that a solver chooses a version for."""
    own = {package.key for package in source.packages}
    needs = (need for package in packages for need in package.depends)
    return [need for need in needs if need.name not in own and not need.is_virtual]


class Trials:
    def __init__(self, context: Context, setup: Setup, around: Surroundings) -> None:
        self._context, self._setup, self._around = context, setup, around
        self._source = context.source.archive or context.source
        # Every error counts against a floor, whichever rules the report is to show.
        self._options = replace(context.options, select=(), require_gpu=False)
        self._rules = setup.rules_for(self._options)

    def low_floors(self, installed: Context | None) -> Floors:
        oldest = self._judge(replace(self._context, options=self._options), installed)
        if not oldest.errors:
            return Floors()
        reads = {bound.rule.id: bound.check.reads for bound in self._rules}
        if installed and all(reads[each.rule] != "runtime" for each in oldest.errors):
            # Reading the dependencies shows these too, and is much faster than installing them.
            self._options = replace(self._options, runtime=False, solve=True, deep=True)
        ecosystem, providers = ecosystems()[self._source.ecosystem], self._context.providers
        between = ecosystem.solver(self._source, providers).versions_between
        needs = [
            n for n in direct_needs(self._source, providers.subject) if n.name in oldest.versions
        ]
        return FloorSearch(self._attempt, between, self._attempt((), {})).run(needs, oldest)

    def _attempt(self, oldest: Sequence[str], floors: Mapping[str, str]) -> Trial:
        source, options = self._source, self._options
        providers = self._context.providers._replace(oldest=oldest, floors=floors, solution=None)
        providers, unsolvable = solve(source, providers) if options.solve else (providers, None)
        context = self._around.context(source, providers.subject, providers, options)
        with running(context, self._around) as (context, installed):
            if not (installed or providers.solution):
                why = unsolvable or context.unsolvable or context.runtime["load"].detail
                raise CheckError(f"cannot try other versions of its dependencies: {why}")
            return self._judge(context, installed)

    def _judge(self, context: Context, installed: Context | None) -> Trial:
        report = evaluate(context, self._rules, self._setup.waivers, installed)
        # No range can have a local label, as in 2.9.0+cpu.
        packages = (installed or context).environment.packages
        versions = {each.key: each.version.partition("+")[0] for each in packages}
        return Trial(versions, [each for each in report.findings if each.severity == "error"])
