"""A store path as a source."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from recipe_lint.ecosystems.nix.closure import Store
from recipe_lint.ecosystems.nix.store import StoreTree, store_path_of
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source, relative_path
from recipe_lint.model.tree import is_under
from recipe_lint.support.errors import CheckError, NothingAppliesError
from recipe_lint.support.groups import grouped


@dataclass(frozen=True, eq=False, kw_only=True)
class StoreSource(Source):
    """A store path, with what it has instead of a prefix."""

    tree: StoreTree
    store: Store
    # The store paths of the package that the user named.
    outputs: Sequence[str]
    # The packages that the target brings together. Of two with one name, the first is imported.
    linked: tuple[Package, ...]
    # The program behind Python's wrapper.
    interpreter: str | None
    # Where glibc looks last, and whether libc is instead left to whatever loads the binaries.
    default_folders: Sequence[str]
    borrows_libc: bool
    # LD_LIBRARY_PATH and PATH, as the wrapper or a shell with the propagated inputs sets them.
    library_path: Sequence[str]
    program_path: Sequence[str]
    # These read every byte, of a whole closure or of the files given, so call them sparingly.
    whole_closure: Callable[[], Sequence[Package]]
    named_in: Callable[[Iterable[str]], Sequence[str]]

    @property
    def members(self) -> tuple[Package, ...]:
        return self.linked

    def in_use(self) -> list[Package]:
        return [same[0] for same in grouped(super().in_use(), lambda each: each.key).values()]

    def named(self, key: str) -> Package | None:
        return next((each for each in (*self.linked, *self.packages) if each.key == key), None)

    def nothing_to_check(self, reason: str) -> CheckError:
        """Among the outputs of a build, unrelated ones are normal."""
        return NothingAppliesError(reason)

    def import_path(self, name: str, real_path: str) -> str:
        """In a tree of links, an extension's $ORIGIN is the folder of its link."""
        links = (f"{site}/{self.site_relative(name)}" for site in self.site_folders)
        return next((p for p in links if (to := self.tree.find(p)) and to.path == real_path), name)

    @property
    def own_packages(self) -> list[Package]:
        """An environment has no code of its own, but the wrappers that it makes."""
        is_environment = self.python is not None and is_under(self.python, self.prefix)
        return [] if is_environment else [p for p in self.linked if p.folder == self.prefix]

    def identity(self, packages: Sequence[Package]) -> Hashable | None:
        """A store path is the same whoever uses it, unless an environment links it anew."""
        if not self.own_packages:
            return None
        return self.store, frozenset(package.folder for package in packages)

    def closure_size(self) -> int:
        return self.store.size_of(
            {p for each in self.outputs for p in self.store.whole_closure(each)}
        )

    def site_relative(self, path: str) -> str:
        """Each store path is a prefix."""
        relative, holder = super().site_relative(path), store_path_of(path)
        return relative_path(relative, holder) if holder else relative

    def show(self, path: str) -> str:
        return path

    def show_within(self, text: str) -> str:
        return text
