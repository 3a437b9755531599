"""The loader model with a bound on its work. The model itself knows nothing of limits."""

from recipe_lint.linking.binding import Binder
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.loader import Kind, Load, Loaded, Process
from recipe_lint.linking.search import Route, Search, Searcher
from recipe_lint.model.binary import Import
from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance

# In the units of support/allowance.py.
_REQUEST, _FOLDER_TRIED, _SYMBOL_BOUND, _OBJECT_IN_SCOPE = 500, 100, 250, 30


def loading_allowance() -> Allowance:
    excess = "loading its binaries takes more searches than the limit allows"
    return Allowance(limits.LOADING_WORK, excess)


class BoundedSearcher(Searcher):
    def __init__(self, environment: Environment, machine: str, allowance: Allowance) -> None:
        super().__init__(environment, machine)
        self._spend = allowance.spend

    def _search(self, file_name: str, route: Route) -> Search:
        # Run paths are inherited, so a small package can ask for billions of attempts.
        self._spend(_FOLDER_TRIED * sum(map(len, route.lists)))
        return super()._search(file_name, route)


class BoundedProcess(Process):
    def __init__(self, environment: Environment, machine: str, allowance: Allowance) -> None:
        super().__init__(BoundedSearcher(environment, machine, allowance))
        self._spend = allowance.spend

    def _request(self, name: str, requester: Loaded, kind: Kind, load: Load) -> Loaded | None:
        self._spend(_REQUEST)
        return super()._request(name, requester, kind, load)


class BoundedBinder(Binder):
    def __init__(self, allowance: Allowance) -> None:
        super().__init__()
        self._spend = allowance.spend

    def _bind_object(
        self, item: Loaded, scope: list[Loaded], opaque: list[Loaded]
    ) -> tuple[list[Import], list[Import]]:
        imports = item.facts.symbols.imports if item.facts else ()
        self._spend(_SYMBOL_BOUND * len(imports) + _OBJECT_IN_SCOPE * len(scope))
        return super()._bind_object(item, scope, opaque)

    def _ask_unread(self, symbol: Import, unread: list[Loaded]) -> dict[Loaded, bool | None]:
        self._spend(_OBJECT_IN_SCOPE * len(unread))
        return super()._ask_unread(symbol, unread)
