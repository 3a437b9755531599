"""Target, subject, environment, rules, report: the whole flow, in order."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.evaluation import evaluate
from recipe_lint.checks.engine.selection import read_request
from recipe_lint.checks.engine.setup import Setup
from recipe_lint.checks.engine.waivers import with_stale_waivers
from recipe_lint.commands.targets import Target, find_targets, read_environment
from recipe_lint.ecosystems.conda.providers import environment_of, siblings_of
from recipe_lint.linking.choice import choose_packages
from recipe_lint.linking.subject import make_subject
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.report import Report, SubjectReport
from recipe_lint.model.source import Source
from recipe_lint.model.steps import all_steps
from recipe_lint.support.errors import CheckError, NothingAppliesError, describe
from recipe_lint.support.workers import default_jobs, map_in_processes

if TYPE_CHECKING:
    from recipe_lint.frameworks.jax.plans import Installed


class Pipeline:
    def __init__(self, options: Options, targets: Sequence[Target] = ()) -> None:
        self._setup = Setup(options, folders_among(targets) if targets else None)
        # With the configuration applied.
        self.options = self._setup.options
        self.catalog = self._setup.catalog
        self.rules = self._setup.rules
        self.request = read_request(self.rules, self.catalog, options.quick)
        self._targets = targets

    def run(self) -> Report:
        """Check every target."""
        done = self._in_parallel()
        return self.finish(
            [
                report
                for index, target in enumerate(self._targets)
                for report in done.get(index) or self.reports(target)
            ]
        )

    def finish(self, reports: Sequence[SubjectReport]) -> Report:
        """The report of a whole run. Only now is it known which waivers are stale."""
        found = self._setup.discovery
        return Report(
            tuple(with_stale_waivers(reports, self._setup.waivers, self.rules)),
            self.options.fail_on,
            {bound.rule.id: bound.rule for bound in self.rules},
            str(found.file) if found.file else None,
            tuple(map(str, found.passed_over)),
        )

    def reports(self, target: Target) -> list[SubjectReport]:
        """A target that cannot be checked gives a report that says why."""
        try:
            return [self.judge(context) for context in self.contexts(target.read(self.request))]
        except NothingAppliesError as error:
            return [SubjectReport.skipped(target.label, str(error))]
        except (CheckError, OSError) as error:
            return [SubjectReport.failure(target.label, describe(error))]

    def contexts(self, source: Source) -> Iterator[Context]:
        """Each subject of a source, ready for rules or for a look at its graph."""
        for packages in choose_packages(source, self.catalog, self.options.packages):
            yield self._context(source, packages)

    def judge(self, context: Context) -> SubjectReport:
        if self.options.runtime:
            self._run(context)
        return evaluate(context, self.rules, self._setup.waivers)

    def _in_parallel(self) -> dict[int, list[SubjectReport]]:
        """The reports of local packages, by their place among the targets."""
        options, targets = self.options, self._targets
        local = [index for index, target in enumerate(targets) if target.is_sibling]
        # Installing and solving share caches and the GPU. --quick has too little to share out.
        if options.runtime or options.solve or options.quick or len(local) < 2:
            return {}
        _ = self._local_packages  # Read once, before the workers are forked.
        jobs = options.jobs or default_jobs()
        return map_in_processes(lambda index: self.reports(targets[index]), local, jobs)

    @cached_property
    def _local_packages(self) -> list[Source]:
        """The metadata of the conda packages that are checked together."""
        targets = [target for target in self._targets if target.is_sibling]
        sources = []
        for target in targets if len(targets) > 1 else ():
            with suppress(CheckError, OSError):  # It gets a report of its own.
                sources.append(target.read(self.request._replace(quick=True)))
        return sources

    def _context(self, source: Source, packages: Sequence[Package]) -> Context:
        options, request = self._setup.options_for(packages), self.request.elf
        subject = make_subject(source, packages, self.catalog, request, options.expect)
        solved, unsolvable, siblings = None, None, []
        if source.kind == "conda-archive":
            siblings = siblings_of(packages[0], [s.packages[0] for s in self._local_packages])
            if options.solve:
                solved, unsolvable = self._solve(source)
        environment = environment_of(subject, self.catalog, request, siblings, solved)
        return Context(subject, environment, self.catalog, options, unsolvable)

    def _solve(self, source: Source) -> tuple[list[Package] | None, str]:
        from recipe_lint.ecosystems.conda.channels.index import UnsolvableError
        from recipe_lint.ecosystems.conda.channels.solving import Solver

        try:
            return Solver(source, self._local_packages, self.options.channels).solve(), ""
        except UnsolvableError as error:
            return None, str(error)

    def _run(self, context: Context) -> None:
        from recipe_lint.ecosystems.conda.channels.index import UnsolvableError
        from recipe_lint.runtime.stage import run_stage

        try:
            context.runtime = run_stage(
                context.subject,
                self._local_packages,
                self.catalog,
                self.options,
                lambda prefix: self._installed(context, prefix),
            )
            if context.runtime["load"].status != "skipped":
                context.unsolvable = context.unsolvable or ""
        except UnsolvableError as error:
            context.unsolvable = str(error)
            context.runtime = all_steps("skipped", "it cannot be installed")
        except CheckError as error:
            # What the static stage found still stands.
            context.runtime = all_steps("inconclusive", str(error))

    def _installed(self, context: Context, prefix: Path | None) -> "Installed":
        from recipe_lint.frameworks.jax.plans import Installed

        if prefix is not None:
            original = context.subject
            source = read_environment("", str(prefix), original.label, self.request)
            packages = choose_packages(source, self.catalog, [original.packages[0].name])[0]
            subject = make_subject(source, packages, self.catalog, self.request.elf, None)
            # Installing drops the recipe's variant, and with it one of the claims.
            subject = replace(subject, claims=original.claims)
            environment = environment_of(subject, self.catalog, self.request.elf)
            context = Context(subject, environment, self.catalog, context.options)
        return Installed(context.subject, context.environment, context.graph, self.catalog)


def folders_among(targets: Sequence[Target]) -> list[Path]:
    """The extracted packages and the environments."""
    return [Path(target.label) for target in targets if os.path.isdir(target.label)]


def check_targets(arguments: Sequence[str], options: Options) -> Report:
    return Pipeline(options, find_targets(arguments, options.root)).run()
