"""Speed and memory, each against its yardstick in the same run.

python -m benchmarks.run [--repeats N] [PART]...
"""

import argparse
import compileall
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import yaml
from conda_package_handling.api import extract

import recipe_lint
from fixtures import published
from fixtures.cli import COMMAND
from fixtures.compiler import library
from fixtures.packages import CondaPackage, link, write
from recipe_lint.support.cache import cache_home

Command = Sequence[str | Path]

# A child's peak memory starts at its parent's, so commands are started from this small one.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(status, time.perf_counter() - start, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run_once(command: Command, cache: Path | None = None) -> Cost:
    with tempfile.TemporaryDirectory() as empty:
        variables = os.environ | {"RECIPE_LINT_CACHE": str(cache or empty), "JAX_PLATFORMS": "cpu"}
        words = [str(word).replace("{empty}", empty) for word in command]
        stopwatch = [sys.executable, "-S", "-c", _STOPWATCH, *words]
        result = subprocess.run(stopwatch, env=variables, capture_output=True, text=True)
    if not result.stdout.startswith("0 "):
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    _, seconds, kilobytes = result.stdout.split()
    return Cost(float(seconds), int(kilobytes) * 1024 / 1e6)


def compare(commands: dict[str, Command], repeats: int, cache: Path | None = None) -> None:
    """Medians over interleaved rounds, after one to warm the disk. The first is the yardstick."""
    rounds = [[run_once(each, cache) for each in commands.values()] for _ in range(repeats + 1)][1:]
    medians = [
        statistics.median(cost.seconds for cost in costs) for costs in zip(*rounds, strict=True)
    ]
    for name, median, costs in zip(commands, medians, zip(*rounds, strict=True), strict=True):
        memory = max(cost.megabytes for cost in costs)
        print(f"{name:<34}{median:7.2f} s{median / medians[0]:8.2f} x{memory:7.0f} MB", flush=True)
    print()


def payload_of(package: Path, scratch: Path) -> str:
    with zipfile.ZipFile(package) as outer:
        return outer.extract(next(n for n in outer.namelist() if n.startswith("pkg-")), scratch)


def archive(scratch: Path, repeats: int) -> None:
    package = published.archive(published.BENCHMARK)
    payload = payload_of(package, scratch)
    cph = Path(sys.executable).with_name("cph")
    yardstick = {"zstd -t": ["zstd", "-q", "-t", payload]}
    ours = {
        "recipe-lint": [*COMMAND, package],
        "recipe-lint --quick": [*COMMAND, package, "--quick"],
    }
    os.sync()
    compare(yardstick | ours, repeats)
    # In rounds of its own: the disk is still busy with its files when it has ended.
    extract = [cph, "extract", package, "--dest", "{empty}/out"]
    compare(yardstick | {"cph extract": extract}, min(repeats, 3))


def deep(scratch: Path, repeats: int) -> None:
    """Neither side sees the package caches of the user's home. It needs micromamba on PATH."""
    package = published.archive(published.BENCHMARK)
    spec = "=".join(published.BENCHMARK.removesuffix(".conda").rsplit("-", 2))

    def at_home(home: str | Path, *command: str | Path) -> Command:
        variables = [f"HOME={home}", f"MAMBA_ROOT_PREFIX={home}/mamba", "CONDA_OVERRIDE_CUDA=12.9"]
        return ["env", "-u", "XDG_CACHE_HOME", *variables, *command]

    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", "{empty}/env", spec]
    ours, cache = [*COMMAND, package], scratch / "cache"
    commands = {
        "zstd -t": ["zstd", "-q", "-t", payload_of(package, scratch)],
        "recipe-lint": ours,
        "recipe-lint --solve": at_home(scratch / "ours", *ours, "--solve"),
        "recipe-lint --deep": at_home(scratch / "ours", *ours, "--deep"),
        "micromamba create --dry-run": at_home(scratch / "theirs", *create, "--dry-run"),
    }
    compare(commands, repeats, cache)
    size = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file())
    print(f"the cache: {size / 1e6:.0f} MB\n")
    inspect = [_conda(), "inspect", "linkages", "-p", "{empty}/env", "jaxlib"]
    both = " && ".join(shlex.join(map(str, each)) for each in (create, inspect))
    cold = {
        "cold: recipe-lint --deep": at_home("{empty}", *ours, "--deep"),
        "cold: create, inspect linkages": at_home("{empty}", "sh", "-c", both),
    }
    compare(cold, 1)
    running = {
        "recipe-lint PREFIX --runtime": [
            *COMMAND,
            published.environment("conda-0.9.2"),
            "--runtime",
        ],
        "recipe-lint ARCHIVE --runtime": [*ours, "--runtime"],
    }
    compare(running, min(repeats, 5), cache_home())


def _conda() -> Path:
    install = partial(published.install_conda, specs=["conda-build"])
    return published.cached("conda-inspect", install) / "bin/conda"


def recipe(scratch: Path, repeats: int) -> None:
    """Its own recipe as a feedstock: four Pythons, with and without CUDA, on two CPUs."""
    package = published.archive(published.BENCHMARK)
    extract(str(package), str(scratch / "package"), "info")
    folder = (scratch / "package/info/recipe").rename(scratch / "recipe")
    settings = yaml.safe_load((folder / "variant_config.yaml").read_text())
    for name in ("variant_config.yaml", "rendered_recipe.yaml"):
        (folder / name).unlink()
    choices = product(("linux-64", "linux-aarch64"), ("12.9", "None"), range(11, 15))
    for target, cuda, minor in choices:
        own = {"target_platform": target, "cuda_compiler_version": cuda, "python": f"3.{minor}.*"}
        lists = {name: [value] for name, value in (settings | own).items()}
        write(scratch / f".ci_support/{target}_{cuda}_{minor}.yaml", yaml.safe_dump(lists))
    yardstick = ["zstd", "-q", "-t", payload_of(package, scratch)]
    compare({"zstd -t": yardstick, "recipe-lint RECIPE, 16 variants": [*COMMAND, folder]}, repeats)


def installed(scratch: Path, repeats: int) -> None:
    prefix = published.environment("conda-0.9.2")
    inspect = [_conda(), "inspect", "linkages", "-p", prefix, "jaxlib"]
    compare(
        {"recipe-lint PREFIX": [*COMMAND, prefix], "conda inspect linkages": inspect},
        min(repeats, 3),
    )


def runtime(scratch: Path, repeats: int) -> None:
    prefix = published.environment("conda-0.9.2")
    commands = {
        "import jax": [prefix / "bin/python", "-B", "-c", "import jax"],
        "recipe-lint PREFIX --runtime": [*COMMAND, prefix, "--runtime"],
    }
    compare(commands, min(repeats, 3))


def frameworks(scratch: Path, repeats: int) -> None:
    """With no GPU, what --runtime adds to the static check is the load and compile steps."""
    for name, (_, module) in published.FRAMEWORKS.items():
        prefix = published.framework(name)
        check = [*COMMAND, prefix, "--package", name]
        commands = {
            f"import {module}": [prefix / "bin/python", "-c", f"import {module}"],
            "recipe-lint VENV": check,
            "recipe-lint VENV --runtime": [*check, "--runtime"],
        }
        compare(commands, min(repeats, 3))


def environment(scratch: Path, repeats: int) -> None:
    requirements = ["--compile-bytecode", "torch==2.14.1", "jax[cuda13]==0.10.2"]
    prefix = published.cached("torch-jax", lambda path: published.install_pip(path, requirements))
    both = [prefix / "bin/python", "-c", "import torch, jax"]
    compare({"import torch, jax": both, "recipe-lint VENV": [*COMMAND, prefix]}, min(repeats, 7))


def wheel(scratch: Path, repeats: int) -> None:
    path = published.wheel("tensorflow==2.22.1")
    commands = {"unzip -t": ["unzip", "-tq", path], "recipe-lint WHEEL": [*COMMAND, path]}
    compare(commands, min(repeats, 3))


def nix(scratch: Path, repeats: int) -> None:
    from fixtures.nix_jax import split_layout

    targets = {"virtual environment": published.environment("pip-cuda12"), "Nix": split_layout()}
    compare({name: [*COMMAND, target] for name, target in targets.items()}, repeats)


def review(scratch: Path, repeats: int) -> None:
    from fixtures.nix_jax import real

    nix = real(cuda13=False)
    users = nix.scope('builtins.genList (n: consumer "user${toString n}") 100')
    for number, output in enumerate(
        nix.store.run("nix-build", "--no-out-link", "-E", users).split()
    ):
        link(scratch / "results" / str(number), output)
    targets = {"JAX alone": nix.build("jax"), "100 outputs that use it": scratch}
    compare({name: [*COMMAND, target] for name, target in targets.items()}, min(repeats, 3))


def scaling(scratch: Path, repeats: int) -> None:
    """One and ten times: the payload's size, its files, and the number of packages."""
    template = library(
        scratch / "libpart.so", "int part(void) { return 1; }", rpath="$ORIGIN"
    ).read_bytes()

    def large(root: Path, times: int) -> Command:
        package = CondaPackage(root)
        with write(package / "lib/libpart.so", template).open("ab") as file:
            file.writelines(os.urandom(1 << 18) + bytes(3 << 18) for _ in range(200 * times))
        return [package.conda()]

    def many_files(root: Path, times: int) -> Command:
        package = CondaPackage(root)
        for index in range(5000 * times):
            is_library = index % 25 == 0
            name = f"lib/{index // 100}/{index}.{'so' if is_library else 'h'}"
            write(package / name, template if is_library else "text")
        return [package.conda()]

    def many_packages(root: Path, times: int) -> Command:
        names = [f"part{index}" for index in range(100 * times)]
        for name in names:
            part = CondaPackage(root / name, name)
            write(part / f"lib/lib{name}.so", template)
            write(part / f"include/{name}.h")
            part.install(root / "prefix")
        user = CondaPackage(root / "user", "user", depends=names)
        library(user / "lib/libuser.so", links=[f"lib{name}.so" for name in names], rpath="$ORIGIN")
        return [user.install(root / "prefix"), "--package", "user"]

    def folder(root: Path, times: int) -> Command:
        for index in range(100 * times):
            part = CondaPackage(root / str(index), f"part{index}").add(f"part{index // 10} <2")
            write(part / f"lib/libpart{index}.so", template)
            part.conda(root / "folder")
        return [root / "folder"]

    makers = {"100 packages": many_packages, "200 MB of payload": large, "5,000 files": many_files}
    makers["100 archives"] = folder
    for name, make in makers.items():
        inputs = {
            f"{times} x {name}": make(scratch / "inputs" / str(times), times) for times in (1, 10)
        }
        compare({label: [*COMMAND, *words] for label, words in inputs.items()}, min(repeats, 3))
        shutil.rmtree(scratch / "inputs")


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
    )
    parts = {part.__name__: part for part in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=15)
    arguments = parser.parse_args()
    # pip compiles what it installs; a checkout may have no bytecode yet.
    compileall.compile_dir(Path(recipe_lint.__file__).parent, quiet=1)
    print(f"{time.strftime('%F')}, {os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), arguments.repeats)


if __name__ == "__main__":
    main()
