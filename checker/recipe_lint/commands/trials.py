"""For --resolution lowest: one subject, checked again with other versions of its dependencies."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from recipe_lint.checks.base import Context, LowFloor
from recipe_lint.checks.engine.evaluation import evaluate
from recipe_lint.checks.engine.setup import Setup
from recipe_lint.commands.floors import FloorSearch, Trial
from recipe_lint.commands.surroundings import Surroundings, solve
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.model.package import Requirement
from recipe_lint.model.source import Source
from recipe_lint.support.errors import CheckError

Runner = Callable[[Context], AbstractContextManager[Context | None]]


def direct_needs(source: Source) -> dict[str, Requirement]:
    """By name, those that a solver chooses a version for. Of several, the one with a range."""
    own = {package.key for package in source.packages}
    needs = [need for package in source.packages for need in package.depends]
    needs.sort(key=lambda need: (not need.extra, bool(need.range.text)))
    return {n.name: n for n in needs if n.name not in own and not n.name.startswith("__")}


class Trials:
    def __init__(self, context: Context, setup: Setup, around: Surroundings, run: Runner) -> None:
        self._context, self._setup, self._around, self._run = context, setup, around, run
        self._source = context.source.alone or context.source
        # Every error counts against a floor, whichever rules the report is to show.
        self._options = replace(context.options, select=(), require_gpu=False)
        self._rules = setup.rules_for(self._options)

    def low_floors(self, installed: Context | None) -> list[LowFloor]:
        oldest = self._judge(replace(self._context, options=self._options), installed)
        if not oldest.errors:
            return []
        reads = {bound.rule.id: bound.check.reads for bound in self._rules}
        if installed and all(reads[each.rule] != "runtime" for each in oldest.errors):
            # Reading the dependencies shows these too, and is much faster than installing them.
            self._options = replace(self._options, runtime=False, solve=True, deep=True)
        ecosystem, providers = ecosystems()[self._source.ecosystem], self._context.providers
        versions_of = partial(ecosystem.versions_of, source=self._source, providers=providers)
        needs = {n: need for n, need in direct_needs(self._source).items() if n in oldest.versions}
        search = FloorSearch(self._attempt, versions_of, self._attempt((), {}))
        return list(search.run(needs, oldest))

    def _attempt(self, oldest: Sequence[str], floors: Mapping[str, str]) -> Trial:
        source, options = self._source, self._options
        providers = self._context.providers._replace(oldest=oldest, floors=floors, solution=None)
        providers, unsolvable = solve(source, providers) if options.solve else (providers, None)
        own = [each for each in self._context.subject.packages if each in source.packages]
        context = self._around.context(source, own, providers, options)
        with self._run(context) as installed:
            if not (installed or providers.solution):
                why = unsolvable or context.unsolvable or context.runtime["load"].detail
                raise CheckError(f"cannot try other versions of its dependencies: {why}")
            return self._judge(context, installed)

    def _judge(self, context: Context, installed: Context | None) -> Trial:
        report = evaluate(context, self._rules, self._setup.waivers, installed)
        versions = {each.key: each.version for each in (installed or context).environment.packages}
        return Trial(versions, [each for each in report.findings if each.severity == "error"])
