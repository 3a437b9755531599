"""Speed and memory, each against its yardstick in the same run.

python -m benchmarks.run [--repeats N] [--against REVISION] [PART]...
"""

import argparse
import compileall
import os
import shlex
import shutil
import sys
import tempfile
import time
import zipfile
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import yaml
from conda_package_handling.api import extract

import recipe_lint
from benchmarks import scaled
from benchmarks.timing import CLONE, Command, clone_at, compare
from fixtures import published
from fixtures.cli import COMMAND
from fixtures.packages import link, write
from fixtures.programs import OPTIONAL
from recipe_lint.support.cache import cache_home

# Every Debian has these, so "only Python and gcc" does not hide their programs.
_BASE_PACKAGES = ("findutils", "libc-bin", "util-linux")


class Bench(NamedTuple):
    scratch: Path
    repeats: int
    earlier: Path | None

    def compare(
        self, commands: dict[str, Command], most: int | None = None, cache: Path | None = None
    ) -> None:
        """Slow commands get at `most` that many rounds."""
        compare(commands, min(self.repeats, most or self.repeats), cache, self.earlier)


def payload_of(package: Path, scratch: Path) -> str:
    with zipfile.ZipFile(package) as outer:
        return outer.extract(next(n for n in outer.namelist() if n.startswith("pkg-")), scratch)


def archive(bench: Bench) -> None:
    package = published.archive(published.BENCHMARK)
    payload = payload_of(package, bench.scratch)
    cph = Path(sys.executable).with_name("cph")
    yardstick = {"zstd -t": ["zstd", "-q", "-t", payload]}
    ours = {
        "recipe-lint": [*COMMAND, package],
        "recipe-lint --quick": [*COMMAND, package, "--quick"],
    }
    os.sync()
    bench.compare(yardstick | ours)
    # In rounds of its own: the disk is still busy with its files when it has ended.
    extract = [cph, "extract", package, "--dest", "{empty}/out"]
    compare(yardstick | {"cph extract": extract}, min(bench.repeats, 3))


def deep(bench: Bench) -> None:
    """Neither side sees the package caches of the user's home. It needs micromamba on PATH."""
    package = published.archive(published.BENCHMARK)
    spec = "=".join(published.BENCHMARK.removesuffix(".conda").rsplit("-", 2))

    def at_home(home: str | Path, *command: str | Path) -> Command:
        variables = [f"HOME={home}", f"MAMBA_ROOT_PREFIX={home}/mamba", "CONDA_OVERRIDE_CUDA=12.9"]
        return ["env", "-u", "XDG_CACHE_HOME", *variables, *command]

    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", "{empty}/env", spec]
    ours, cache = [*COMMAND, package], bench.scratch / "cache"
    commands = {
        "zstd -t": ["zstd", "-q", "-t", payload_of(package, bench.scratch)],
        "recipe-lint": ours,
        "recipe-lint --solve": at_home(bench.scratch / "ours", *ours, "--solve"),
        "recipe-lint --deep": at_home(bench.scratch / "ours", *ours, "--deep"),
        "micromamba create --dry-run": at_home(bench.scratch / "theirs", *create, "--dry-run"),
    }
    bench.compare(commands, cache=cache)
    size = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file())
    print(f"the cache: {size / 1e6:.0f} MB\n")
    inspect = [_conda(), "inspect", "linkages", "-p", "{empty}/env", "jaxlib"]
    both = " && ".join(shlex.join(map(str, each)) for each in (create, inspect))
    cold = {
        "cold: recipe-lint --deep": at_home("{empty}", *ours, "--deep"),
        "cold: create, inspect linkages": at_home("{empty}", "sh", "-c", both),
    }
    bench.compare(cold, 1)
    running = {
        "recipe-lint PREFIX --runtime": [
            *COMMAND,
            published.environment("conda-0.9.2"),
            "--runtime",
        ],
        "recipe-lint ARCHIVE --runtime": [*ours, "--runtime"],
    }
    bench.compare(running, 5, cache_home())


def _conda() -> Path:
    install = partial(published.install_conda, specs=["conda-build"])
    return published.cached("conda-inspect", install) / "bin/conda"


def recipe(bench: Bench) -> None:
    """Its own recipe as a feedstock: four Pythons, with and without CUDA, on two CPUs."""
    package = published.archive(published.BENCHMARK)
    extract(str(package), str(bench.scratch / "package"), "info")
    folder = (bench.scratch / "package/info/recipe").rename(bench.scratch / "recipe")
    settings = yaml.safe_load((folder / "variant_config.yaml").read_text())
    for name in ("variant_config.yaml", "rendered_recipe.yaml"):
        (folder / name).unlink()
    choices = product(("linux-64", "linux-aarch64"), ("12.9", "None"), range(11, 15))
    for target, cuda, minor in choices:
        own = {"target_platform": target, "cuda_compiler_version": cuda, "python": f"3.{minor}.*"}
        lists = {name: [value] for name, value in (settings | own).items()}
        write(bench.scratch / f".ci_support/{target}_{cuda}_{minor}.yaml", yaml.safe_dump(lists))
    yardstick = ["zstd", "-q", "-t", payload_of(package, bench.scratch)]
    bench.compare({"zstd -t": yardstick, "recipe-lint RECIPE, 16 variants": [*COMMAND, folder]})


def installed(bench: Bench) -> None:
    prefix = published.environment("conda-0.9.2")
    inspect = [_conda(), "inspect", "linkages", "-p", prefix, "jaxlib"]
    bench.compare(
        {"recipe-lint PREFIX": [*COMMAND, prefix], "conda inspect linkages": inspect},
        3,
    )


def runtime(bench: Bench) -> None:
    prefix = published.environment("conda-0.9.2")
    commands = {
        "import jax": [prefix / "bin/python", "-B", "-c", "import jax"],
        "recipe-lint PREFIX --runtime": [*COMMAND, prefix, "--runtime"],
    }
    bench.compare(commands, 3)


def frameworks(bench: Bench) -> None:
    """With no GPU, what --runtime adds to the static check is the load and compile steps."""
    for name, (_, module) in published.FRAMEWORKS.items():
        prefix = published.framework(name)
        check = [*COMMAND, prefix, "--package", name]
        commands = {
            f"import {module}": [prefix / "bin/python", "-c", f"import {module}"],
            "recipe-lint VENV": check,
            "recipe-lint VENV --runtime": [*check, "--runtime"],
        }
        bench.compare(commands, 3)


def environment(bench: Bench) -> None:
    requirements = ["--compile-bytecode", "torch==2.14.1", "jax[cuda13]==0.10.2"]
    prefix = published.cached("torch-jax", lambda path: published.install_pip(path, requirements))
    both = [prefix / "bin/python", "-c", "import torch, jax"]
    bench.compare({"import torch, jax": both, "recipe-lint VENV": [*COMMAND, prefix]}, 7)


def wheel(bench: Bench) -> None:
    path = published.wheel("tensorflow==2.22.1")
    commands = {"unzip -t": ["unzip", "-tq", path], "recipe-lint WHEEL": [*COMMAND, path]}
    bench.compare(commands, 3)


def nix(bench: Bench) -> None:
    from fixtures.nix_jax import split_layout

    targets = {"virtual environment": published.environment("pip-cuda12"), "Nix": split_layout()}
    commands = {name: [*COMMAND, target] for name, target in targets.items()}
    bench.compare(commands, 5, bench.scratch)
    bench.compare({f"{name}, no cache": command for name, command in commands.items()}, 3)


def review(bench: Bench) -> None:
    from fixtures.nix_jax import real

    nix = real(cuda13=False)
    users = nix.scope('builtins.genList (n: consumer "user${toString n}") 100')
    for number, output in enumerate(
        nix.store.run("nix-build", "--no-out-link", "-E", users).split()
    ):
        link(bench.scratch / "results" / str(number), output)
    targets = {"JAX alone": nix.build("jax"), "100 outputs that use it": bench.scratch}
    bench.compare({name: [*COMMAND, target] for name, target in targets.items()}, 3)


def scaling(bench: Bench) -> None:
    """Each input, and the same ten times as large."""
    kinds = {
        "packages in a prefix": (scaled.prefix, 300),
        "dependencies of one package": (scaled.dependencies, 300),
        "MB of payload": (scaled.payload, 200),
        "files": (scaled.files, 5000),
        "archives": (scaled.folder, 100),
    }
    for noun, (make, size) in kinds.items():
        inputs = {f"{n} {noun}": make(bench.scratch / str(n), n) for n in (size, 10 * size)}
        bench.compare({label: [*COMMAND, *words] for label, words in inputs.items()}, 3)
        shutil.rmtree(bench.scratch)


def folder(bench: Bench) -> None:
    plain = [*COMMAND, *scaled.folder(bench.scratch, 200)]
    bench.compare({"200 archives": plain, "200 archives --deep": [*plain, "--deep"]}, 3)


def tests(bench: Bench) -> None:
    """`./test` on a machine that has only Python and gcc."""
    hidden = {name for name, package in OPTIONAL.items() if package not in _BASE_PACKAGES}
    for place in filter(os.path.isdir, reversed(os.get_exec_path())):
        for name in set(os.listdir(place)) - hidden:
            link(bench.scratch / name, os.path.join(place, name))
    command = ["env", f"PATH={bench.scratch}", CLONE / "test"]
    compare({"./test": command}, 1, earlier=bench.earlier, warm_up=False)


def main() -> None:
    functions = (
        archive,
        deep,
        recipe,
        installed,
        runtime,
        frameworks,
        environment,
        wheel,
        nix,
        review,
        scaling,
        folder,
        tests,
    )
    parts = {part.__name__: part for part in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--against", metavar="REVISION", help="also time this commit")
    arguments = parser.parse_args()
    # pip compiles what it installs; a checkout may have no bytecode yet.
    compileall.compile_dir(Path(recipe_lint.__file__).parent, quiet=1)
    print(f"{time.strftime('%F')}, {os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    with tempfile.TemporaryDirectory() as clones:
        earlier = arguments.against and clone_at(arguments.against, Path(clones))
        for name in arguments.parts:
            with tempfile.TemporaryDirectory() as scratch:
                parts[name](Bench(Path(scratch), arguments.repeats, earlier))


if __name__ == "__main__":
    main()
