"""The verdict on each library, tool and symbol that a subject lacks. All else only reads them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_lint.linking.analysis import Analysis, Situation
from recipe_lint.linking.graph import Edge
from recipe_lint.linking.loader import Lookup, Request
from recipe_lint.model.binary import Import
from recipe_lint.model.rule import Severity
from recipe_lint.model.verdict import Lack, Use, Verdict, Wanted, unknown
from recipe_lint.verdicts import supply
from recipe_lint.verdicts.need import ACCESSORY, OPTIONAL, Needs
from recipe_lint.verdicts.optional import is_optional
from recipe_lint.verdicts.programs import LoadingPrograms
from recipe_lint.verdicts.wanted import wanted_by

_BROKEN = Lack("broken")
_LEFT_TO_LOADER = unknown("{names}: left to a program or library that is not known here")


class MissingSymbol(NamedTuple):
    importer: str
    # Without a name, it stands for a whole version that its library lacks.
    symbol: Import
    verdict: Verdict


class Verdicts(NamedTuple):
    # In the order of loading.
    requests: Mapping[Request, tuple[Lookup, Verdict]]
    symbols: Sequence[MissingSymbol]
    use_of: Callable[[str], Use]

    def on(self, lookup: Lookup) -> Verdict | None:
        """None for a request that is soundly answered."""
        found = self.requests.get(lookup.request)
        return found[1] if found else None

    def severity_in(self, paths: Collection[str]) -> Severity:
        """Of any other fault that keeps these binaries from loading."""
        levels = (Verdict(self.use_of(path), _BROKEN).level for path in paths)
        return "error" if "error" in levels else "warning"

    def after_run(
        self, was_loaded: Callable[[str], bool], copies: Callable[[str], Iterable[str]]
    ) -> "Verdicts":
        """A file that really loaded has found what it links, so no doubt about that remains.

        Nor is a library out of its reach, if the run took one of the target's `copies`.
        """

        def is_cleared(lookup: Lookup, verdict: Verdict) -> bool:
            if lookup.kind != "needed" or not was_loaded(lookup.requester):
                return False
            is_reached = verdict.lack.supply == "broken" and lookup.failed
            return verdict.level == "unchecked" or (
                is_reached and any(map(was_loaded, copies(lookup.name)))
            )

        requests = {key: each for key, each in self.requests.items() if not is_cleared(*each)}
        symbols = [
            each
            for each in self.symbols
            if each.verdict.level != "unchecked" or not was_loaded(each.importer)
        ]
        return self._replace(requests=requests, symbols=symbols)


def judge_absences(analysis: Analysis) -> Verdicts:
    needs, programs = Needs(analysis), LoadingPrograms(analysis)

    def of_edge(edge: Edge) -> Verdict | None:
        if edge.lookup.requester not in analysis.graph.needs:
            return None  # Python's own, or that of a back end that no run selects.
        if not edge.lookup.failed:
            lack = None if edge.need == "optional" else supply.of_found(edge, analysis)
            return lack and Verdict(needs.of_request(edge, wanted_by(edge.lookup, analysis)), lack)
        use = needs.of_request(edge, wanted := wanted_by(edge.lookup, analysis))
        if use.need == "none":  # It is listed whatever its supply, and that is slow to find.
            return Verdict(use, Lack("absent", package=wanted.provider))
        return Verdict(use, supply.of_missing(edge, wanted, analysis, programs))

    judged = ((edge.lookup, of_edge(edge)) for edge in analysis.graph.requests)
    requests = {lookup.request: (lookup, verdict) for lookup, verdict in judged if verdict}
    return Verdicts(requests, list(_symbols(analysis, needs, programs)), needs.of_binary)


def _symbols(
    analysis: Analysis, needs: Needs, programs: LoadingPrograms
) -> Iterator[MissingSymbol]:
    for root, unbound in analysis.graph.bindings:
        if not needs.is_used(importer := unbound.importer):
            continue
        missing = [Import("", version, library) for library, version in unbound.versions]
        doubtful, may_define = list(unbound.undecided), programs.may_define(root, unbound)
        for symbol in unbound.symbols:
            if not symbol.version and (may_define(symbol) or analysis.imports.may_define(symbol)):
                doubtful.append(symbol)
            else:
                missing.append(symbol)
        # A certain need would give the same, and telling the two apart is slow.
        yield from (
            MissingSymbol(importer, x, Verdict(ACCESSORY, _LEFT_TO_LOADER)) for x in doubtful
        )
        if missing:
            verdict = Verdict(needs.of_binary(importer), _BROKEN)
            yield from (MissingSymbol(importer, symbol, verdict) for symbol in missing)


def judge_unbuilt(wanted: Wanted, use: Use, situation: Situation) -> Verdict:
    """For what no dependency has, where no binary is at hand to ask for it.

    A constraint makes a library optional, but not a tool that every kernel is compiled with.
    """
    use = OPTIONAL if wanted.path.startswith("lib/") and is_optional(wanted, situation) else use
    return Verdict(use, supply.of_unprovided(wanted, situation))
