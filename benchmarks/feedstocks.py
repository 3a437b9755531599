"""The findings on the heads of feedstocks, or our rendering against that of their build tools.

python -m benchmarks.feedstocks findings CLONE...
python -m benchmarks.feedstocks rendering CLONE...

The build tools run a recipe's templates as code, so give only clones that you trust.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import yaml

from benchmarks.rendering import names
from fixtures.cli import lint
from fixtures.published import cached, install_conda
from recipe_lint.ecosystems.conda.recipes.feedstock import recipe_source
from recipe_lint.support.errors import CheckError

ORACLE = Path(__file__).with_name("conda_build_oracle.py")
SECTIONS = ("build", "host", "run")


def findings(clone: Path, counts: Counter) -> None:
    run = lint(clone)
    found = [each for report in run.reports for each in report["findings"]]
    lines = {f"{x['severity']}[{x['rule']}/{x['case']}] {x['message']}" for x in found}
    lines |= {f"refusal {report['error']}" for report in run.reports if report["error"]}
    print(f"{clone.name}: exit {run.code}", *sorted(lines), sep="\n    ", flush=True)
    counts.update({line.split()[0] for line in lines} | {"feedstocks"})


def sample(clone: Path) -> dict[tuple[str, bool], Path]:
    """One variant for each target platform with CUDA, and one without."""
    chosen = {}
    for file in sorted(clone.glob(".ci_support/linux*.yaml")):
        variant = yaml.safe_load(file.read_text())
        has_cuda = variant.get("cuda_compiler_version", ["None"])[0] != "None"
        chosen[variant["target_platform"][0], has_cuda] = file
    return chosen


def by_build_tool(recipe: Path, variant: Path, target: str, builder: str) -> list[dict]:
    tools = ["conda-build", "rattler-build"]
    folder = cached("build-tools", lambda prefix: install_conda(prefix, tools)) / "bin"
    options = {"check": True, "capture_output": True, "text": True}
    if recipe.name == "meta.yaml":
        command = [folder / "python", ORACLE, recipe.parent, variant, builder]
        return json.loads(subprocess.run(command, **options).stdout.splitlines()[-1])
    command = [
        folder / "rattler-build",
        "build",
        "--render-only",
        "--recipe",
        recipe,
        "-m",
        variant,
    ]
    command += ["--build-platform", builder, "--target-platform", target]
    outputs = []
    for each in json.loads(subprocess.run(command, **options).stdout or "[]"):
        own = each["recipe"]
        stages = [part.get("requirements", {}) for part in (*own.get("staging_caches", ()), own)]
        needs = {key: [x for part in stages for x in part.get(key, ())] for key in SECTIONS}
        outputs.append({**own["package"], "number": own["build"].get("number", 0), **needs})
    return outputs


def ours(recipe: Path, variant: Path) -> list[dict]:
    return [
        {"name": each.name, "version": each.version, "number": each.rank[1]}
        | {
            key: [need.text for need in needs]
            for key, needs in zip(SECTIONS, (each.tools, each.host, each.run), strict=True)
        }
        for each in recipe_source(recipe, [variant]).all_builds()
    ]


def facts(outputs: list[dict]) -> set[tuple]:
    """Each output with its version and build number, and each name that it requires."""
    found = {(each["name"], str(each["version"]), int(each["number"])) for each in outputs}
    for each in outputs:
        # With no `host`, the one environment serves as both.
        sections = each | {"host": each["host"] or each["build"]}
        found |= {(each["name"], key, name) for key in SECTIONS for name in names(sections[key])}
    return found


def rendering(clone: Path, counts: Counter) -> None:
    recipe = next(filter(Path.exists, (clone / "recipe/recipe.yaml", clone / "recipe/meta.yaml")))
    table = yaml.safe_load((clone / "conda-forge.yml").read_text()).get("build_platform", {})
    for (target, _), variant in sample(clone).items():
        builder = table.get(target.replace("-", "_"), target).replace("_", "-")
        try:
            theirs = facts(by_build_tool(recipe, variant, target, builder))
            different = sorted(map(str, theirs ^ facts(ours(recipe, variant))))
            outcome = "different" if different else "the same"
        except subprocess.CalledProcessError as error:
            outcome, different = "the tool refuses it", error.stderr.splitlines()[-3:]
        except CheckError as error:
            outcome, different = "we refuse it", [str(error)]
        counts[f"{recipe.name}, {'native' if builder == target else 'cross'}, {outcome}"] += 1
        print(clone.name, variant.stem, outcome, *different[:8], sep="; ", flush=True)


if __name__ == "__main__":
    examine, totals = {"findings": findings, "rendering": rendering}[sys.argv[1]], Counter()
    for each in sys.argv[2:]:
        examine(Path(each), totals)
    print(*(f"{what}: {number}" for what, number in sorted(totals.items())), sep="\n")
