"""Target, subject, environment, rules, report: the whole flow, in order."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from recipe_lint.checks.base import Context, machine_for
from recipe_lint.checks.dependency_floor_too_low import FLOORS_CHECK
from recipe_lint.checks.engine.chooser import Chooser
from recipe_lint.checks.engine.demands import exemptions
from recipe_lint.checks.engine.evaluation import evaluate
from recipe_lint.checks.engine.idle_entries import with_idle_entries
from recipe_lint.checks.engine.selection import read_request
from recipe_lint.checks.engine.setup import Setup
from recipe_lint.checks.engine.subjects import Group, make_subject
from recipe_lint.ecosystems.interface import Providers, ecosystems
from recipe_lint.linking.siblings import Siblings
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.report import LeftOut, Report, SubjectReport
from recipe_lint.model.rule import Demand
from recipe_lint.model.source import Source, Target
from recipe_lint.pipeline.recipes import RecipeSteps
from recipe_lint.pipeline.running import running
from recipe_lint.pipeline.surroundings import Surroundings, solve
from recipe_lint.pipeline.targets import folders_among
from recipe_lint.pipeline.trials import Trials, direct_needs
from recipe_lint.support.errors import (
    CheckError,
    NothingAppliesError,
    describe,
    log,
)
from recipe_lint.support.workers import default_jobs, map_in_processes


class Pipeline:
    def __init__(self, options: Options, targets: Sequence[Target] = ()) -> None:
        recipes = [target.recipe_folder for target in targets if target.recipe_folder]
        self._setup = Setup(options, folders_among(targets) if targets else None, recipes[:1])
        # With the configuration applied.
        self.options = self._setup.options
        self.catalog = self._setup.catalog
        self.rules = self._setup.rules
        self.request = read_request(self.rules, self.catalog, options.quick)
        self._surroundings = Surroundings(self.catalog, self.request)
        self._targets = targets
        self._alike: dict[object, frozenset[str]] = {}
        self.chooser = Chooser(self.catalog, self.request.elf)
        self._recipes = RecipeSteps(self.options, self.catalog, self.request, self.chooser)

    def run(self, left_out: Sequence[LeftOut] = ()) -> Report:
        """Check every target. `left_out` is what the search for them passed over."""
        done = self._in_parallel()
        each = (done.get(i) or self.reports(target) for i, target in enumerate(self._targets))
        report = self.finish([report for reports in each for report in reports])
        return replace(report, left_out=tuple(left_out))

    def finish(self, reports: Sequence[SubjectReport]) -> Report:
        """The report of a whole run. Only now is it known which waivers are stale."""
        found, ran = self._setup.discovery, {name for each in reports for name in each.outcomes}
        shown = (bound for bound in self.rules if bound.is_selected or bound.rule.id in ran)
        return Report(
            tuple(with_idle_entries(reports, self._setup)),
            self.options.fail_on,
            {b.rule.id: self._setup.with_severity(b.rule) for b in shown},
            str(found.file) if found.file else None,
            tuple(map(str, found.passed_over)),
        )

    def reports(self, target: Target) -> list[SubjectReport]:
        """A target that cannot be checked gives a report that says why."""
        log.debug("reading %s", target.label)
        try:
            reports: list[SubjectReport] = []
            for context in self.contexts(target.read(self.request)):
                reports.append(self.judge(replace(context, reported=tuple(reports))))
            return reports
        except NothingAppliesError as error:
            return [SubjectReport.skipped(target.label, str(error))]
        except (CheckError, OSError) as error:
            return [SubjectReport.failure(target.label, describe(error))]

    def contexts(self, source: Source) -> Iterator[Context]:
        """Each subject of a source, ready for rules or for a look at its graph."""
        names = self.names_in(source)
        source, unbuildable = self._recipes.prepare(source, names)
        asked: dict[Group, set[Demand]] = {}
        for family in self.chooser.families(source, names):
            for packages, exempt in zip(family, self._exemptions(source, family), strict=True):
                asked[packages] = asked.get(packages, exempt) & exempt
        everyone = frozenset(package for packages in asked for package in packages)
        source, groups = self.chooser.without_repeats(source, list(asked))
        ecosystem = ecosystems()[source.ecosystem]
        can_solve = ecosystem.solver_class and not source.installed
        for packages in groups:
            options = self._setup.options_for(packages, asked[packages])
            providers = self._providers_for(source, packages, options)
            unsolvable = str(unbuildable) if unbuildable else None
            if self.options.solve and can_solve and not unbuildable:
                providers, unsolvable = solve(source, providers)
            log.debug("chose %s as a subject", ", ".join(map(str, packages)))
            yield replace(
                self._surroundings.context(source, packages, providers, options),
                unsolvable=unsolvable,
                unsolved_environment=unbuildable.environment if unbuildable else "run",
                checked_alike=self._checked_alike(providers, options),
                checked_beside=everyone - set(packages),
                is_for_packager=bool(options.recipe) or ecosystem.reader.is_own_test(source),
            )

    def names_in(self, source: Source) -> Sequence[str]:
        """The packages of this source that `--package` asks for."""
        names = self.options.packages
        if not names or source.installed or source.unbuilt:
            return names
        return self.chooser.names_in(source, names, self._siblings[source.ecosystem])

    def judge(self, context: Context) -> SubjectReport:
        with running(context, self._surroundings) as (context, installed):
            if self._tries_floors(context) and (installed or context.providers.solution):
                trials = Trials(context, self._setup, self._surroundings)
                context = replace(context, floors=trials.low_floors(installed))
            known = self._setup.baseline.for_subject(context.subject)
            report = evaluate(context, self.rules, self._setup.waivers, installed, known=known)
            return replace(report, gone=known.gone_from(report))

    def _exemptions(self, source: Source, family: Sequence[Group]) -> list[set[Demand]]:
        of_all = self._setup.options_for(())
        names = () if source.installed or source.unbuilt else self.options.packages
        if not (of_all.demands and (family[1:] or names)):
            return [set() for _ in family]
        subjects = [make_subject(source, each, self.catalog, self.request.elf) for each in family]
        is_helper = names and all(each.is_cpu_build and not each.framework for each in subjects)
        if is_helper and self.chooser.is_beside_gpu_build(
            source, names, self._siblings[source.ecosystem]
        ):
            return [set(of_all.demands) for _ in family]
        return exemptions(of_all, subjects)

    def _tries_floors(self, context: Context) -> bool:
        is_asked = context.options.resolution == "lowest" and not context.source.unbuilt
        return is_asked and any(bound.rule.check == FLOORS_CHECK for bound in self.rules)

    def _checked_alike(self, providers: Providers, options: Options) -> frozenset[str]:
        key = providers.siblings, tuple(options.demands.items())
        if options.demands and key not in self._alike:
            others = (source.packages[0] for source in providers.siblings)
            alike = (p for p in others if self._setup.options_for([p]).demands == options.demands)
            self._alike[key] = frozenset(package.key for package in alike)
        return self._alike.get(key, frozenset())

    def _in_parallel(self) -> dict[int, list[SubjectReport]]:
        """The reports of local packages, by their place among the targets."""
        options, targets = self.options, self._targets
        local = [index for index, target in enumerate(targets) if target.is_sibling]
        # Installing and solving share caches and the GPU. --quick has too little to share out.
        if options.runtime or options.solve or options.quick or len(local) < 2:
            return {}
        _ = self._siblings  # Read once, before the workers are forked.
        jobs = options.jobs or default_jobs()
        return map_in_processes(lambda index: self.reports(targets[index]), local, jobs)

    @cached_property
    def _siblings(self) -> dict[str, Siblings]:
        """By ecosystem: the metadata of the local packages that are checked together."""
        targets = [target for target in self._targets if target.is_sibling]
        sources = []
        for target in targets if len(targets) > 1 else ():
            with suppress(CheckError, OSError):  # It gets a report of its own.
                sources.append(target.read(self.request._replace(quick=True)))
        return {name: Siblings(s for s in sources if s.ecosystem == name) for name in ecosystems()}

    def _providers_for(
        self, source: Source, packages: Sequence[Package], options: Options
    ) -> Providers:
        name = source.ecosystem
        if source.installed and options.resolution == "lowest":
            raise CheckError("its versions are installed; --resolution lowest takes an archive")
        if source.unbuilt:
            siblings = Siblings(replace(source, packages=(each,)) for each in source.built_beside)
        else:
            siblings = Siblings() if source.installed else self._siblings[name]
        needs = direct_needs(source, packages) if options.resolution == "lowest" else []
        starts, oldest = self.catalog.gpu_package_starts(name), [need.name for need in needs]
        channels, machine = self._recipes.channels_for(source), machine_for(source, options)
        return Providers(siblings, channels, starts, packages, oldest, machine=machine)
