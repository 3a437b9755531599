"""The loader model and glibc, on the same random layouts. See docs/loader.md for the long run."""

import os
import platform
import re
import shutil
from collections import Counter

import pytest

from fixtures.layouts import Generator, run_with_glibc
from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.checks.engine.selection import load_catalog
from recipe_lint.linking.binding import Binder
from recipe_lint.linking.environment import Environment, Folder, Via
from recipe_lint.linking.loader import Process
from recipe_lint.linking.search import Searcher
from recipe_lint.model.binary import ElfRequest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")

LAYOUTS = int(os.environ.get("LAYOUTS", "250"))
FIRST_SEED = int(os.environ.get("FIRST_SEED", "0"))
UNLOADABLE = "invalid ELF header|cannot read file data|cannot dynamically load"


def test_the_model_agrees_with_glibc(tmp_path):
    generator, system = Generator(tmp_path), load_catalog(()).system_libraries
    seen, disagreements = Counter(), []
    for seed in range(FIRST_SEED, FIRST_SEED + LAYOUTS):
        layout = generator.layout(seed, tmp_path.resolve() / str(seed))
        try:
            compare(layout, system, seen)
        except AssertionError as error:
            disagreements.append(f"seed {seed}, kept in {layout.root}: {error}")
        else:
            shutil.rmtree(layout.root)
    print(f"\n{LAYOUTS} layouts, {len(disagreements)} disagreements; {dict(sorted(seen.items()))}")
    if disagreements:
        pytest.fail("\n".join(disagreements[:10]), pytrace=False)
    outcomes = {"loaded", "missing", "unloadable", "no symbol", "no version", "bindings"}
    assert LAYOUTS < 250 or outcomes <= set(+seen)


@pytest.mark.parametrize("seed", [3047, 3182], ids=["name-outlives-failure", "origin-in-dlopen"])
def test_rare_layouts(seed, tmp_path):
    layout = Generator(tmp_path).layout(seed, tmp_path.resolve() / "layout")
    compare(layout, load_catalog(()).system_libraries, Counter())


def compare(layout, system, seen):
    environment = Environment(
        DiskTree("/", [str(layout.root)]),
        ElfRequest(contents=False),
        system=system,
        library_path=tuple(
            Folder(path, Via("variable", "LD_LIBRARY_PATH")) for path in layout.library_path
        ),
        preloaded=tuple(layout.preloaded),
    )
    program = str(layout.program.resolve())
    facts = environment.tree.binary(program, environment.request)
    process, binder = Process(Searcher(environment, facts.machine)), Binder()
    roots, loaded = [], []
    for number, step in enumerate(run_with_glibc(layout)):
        attempt = process.fork()
        if number == 0:
            load = attempt.start(program, facts)
        else:
            caller, name, make_global = layout.openings[number - 1]
            load = attempt.dlopen(name, roots[caller] or attempt.program, make_global)
        unbound = [] if load.failed else list(binder.bind(load))
        roots.append(None if step.error else load.root)
        if step.error:
            seen[same_failure(step.error, load, unbound)] += 1
            process.keep_names(attempt, load)
            continue
        assert not load.failed and not unbound, f"step {number} works with glibc"
        process = attempt
        added = [item for item in load.added if item.path != program]
        loaded += [item.opened_as for item in added]
        assert tidy(loaded) == tidy(step.loaded), f"step {number}"
        seen["loaded"] += 1
        seen["bindings"] += same_bindings(step.bound, added, load.scope)


def tidy(paths):
    return [re.sub("/+", "/", path) for path in paths]


def same_failure(error, load, unbound):
    """glibc stops at one fault. It must be the model's first, or among its unbound symbols."""
    if load.failed:
        first = next(lookup for lookup in load.lookups if lookup.failed)
        assert first.name.rpartition("/")[2] in error, (error, first)
        expected = "cannot open shared object" if first.outcome == "missing" else UNLOADABLE
        assert re.search(expected, error), (error, first)
        return first.outcome
    if match := re.search(r": version `(\w+)' not found \(required by (\S+)\)", error):
        missing = {(each.importer, version) for each in unbound for _, version in each.versions}
        assert (os.path.realpath(match[2]), match[1]) in missing, error
        return "no version"
    match = re.search(r"(\S+): undefined symbol: (\w+)(?:, version (\w+))?", error)
    assert match, error
    missing = {(each.importer, s.name, s.version) for each in unbound for s in each.symbols}
    assert (os.path.realpath(match[1]), match[2], match[3]) in missing, error
    return "no symbol"


def same_bindings(bound, added, scope):
    """Each strong reference goes to the first object of the model's scope that defines it."""
    real = {(os.path.realpath(user), name): definer for (user, name), definer in bound.items()}
    references = [(item, symbol) for item in added for symbol in item.facts.symbols.imports]
    references = [(item, symbol) for item, symbol in references if symbol.library != "libc.so.6"]
    for item, symbol in references:
        definer = next(each for each in scope if each.facts and each.facts.symbols.defines(symbol))
        assert os.path.samefile(definer.path, real[item.path, symbol.name]), (item.path, symbol)
    return len(references)
