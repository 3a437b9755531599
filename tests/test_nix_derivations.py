"""Derivations before the build. Real Nix instantiates them, in the shapes that nixpkgs has."""

import json
import os
from pathlib import Path

import pytest

from fixtures.cli import lint, run
from fixtures.documented import ROOT
from fixtures.nix_store import NixStore
from fixtures.packages import write

HEALTHY = ["jaxlib {}", "pjrt {}", "cmake {}", 'cmake { isCuda = false; switch = "FALSE"; }']
FAULTS = {
    "jaxlib { switch = false; }": ["error cuda-backend-missing"],
    'jaxlib { without = "libcufft"; }': ["error cuda-library-missing"],
    'pjrt { without = "cudnn"; }': ["error cuda-library-missing"],
    'pjrt { without = "nccl"; }': ["warning cuda-library-missing"],
    "pjrt { ptxas = false; }": ["error cuda-tool-missing"],
    'cmake { switch = "FALSE"; }': ["warning cuda-backend-missing"],
    "cmake { compiler = false; }": ["warning cuda-backend-missing"],
    "cmake { hook = false; }": ["warning driver-unreachable"],
    'cmake { libraries = "13.0"; }': ["error cuda-version-mismatch"],
    'cmake { libraries = "12.9"; }': ["warning cuda-version-mismatch"],
    'cmake { archs = "75;80;90;100;103;120"; }': ["error gpu-arch-missing"],
    'cmake { flags = [ "-DUSE_CUDNN=ON" ]; }': ["warning cuda-library-missing"],
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return NixStore(tmp_path_factory.mktemp("derivations"))


def instantiate(store, call, structured=False):
    file = ROOT / "fixtures/nix/derivations.nix"
    expression = f"(import {file} {{ structured = {json.dumps(structured)}; }}).{call}"
    return Path(store.run("nix-instantiate", "--expr", expression))


def shown(store, derivation, *options):
    return json.loads(store.run("nix", "show-derivation", *options, derivation))


def verdict(found):
    return [f"{each['severity']} {each['rule']}" for each in found.findings]


@pytest.mark.parametrize("structured", [False, True])
@pytest.mark.parametrize("call", [*HEALTHY, *FAULTS])
def test_each_shape_gets_its_verdict(store, call, structured):
    found = lint(instantiate(store, call, structured))
    assert verdict(found) == FAULTS.get(call, [])
    for finding in found.findings:
        assert "requirements" not in finding["fix"] and "{package" not in finding["fix"]


def test_a_healthy_one_has_its_rules_decided(store):
    outcomes = lint(instantiate(store, "jaxlib {}")).report["outcomes"]
    decided = ("cuda-backend-missing", "cuda-library-missing", "cuda-tool-missing")
    decided += ("driver-unreachable", "gpu-arch-missing", "cuda-version-mismatch")
    assert {rule: outcomes[rule] for rule in decided} == dict.fromkeys(decided, "passed")


def test_run_paths_in_a_check_phase_are_lost_with_the_checks(store):
    found = lint(instantiate(store, "pjrt { check = false; }"))
    assert set(found.errors) == {"cuda-library-missing", "driver-unreachable"}
    assert "cudaPackages.libcublas" in " ".join(each["fix"] for each in found.findings)


def as_version_4(document):
    """As the manual of Nix 2.33 describes it."""

    def converted(old):
        variables, name = dict(old["env"]), os.path.basename
        structured = {"structuredAttrs": json.loads(variables.pop("__json", "null"))}
        return structured | {
            "version": 4,
            "system": old["system"],
            "env": variables,
            "outputs": {
                key: {"hash": "sha256-a"} if "hash" in each else {"path": name(each["path"])}
                for key, each in old["outputs"].items()
            },
            "inputs": {"drvs": {name(k): {"outputs": v} for k, v in old["inputDrvs"].items()}},
        }

    derivations = {os.path.basename(path): converted(each) for path, each in document.items()}
    return {"derivations": derivations, "version": 4}


@pytest.mark.parametrize("structured", [False, True])
@pytest.mark.parametrize("call", ["jaxlib {}", "jaxlib { switch = false; }"])
def test_json_gives_what_the_file_gives(store, tmp_path, call, structured):
    document = shown(store, instantiate(store, call, structured), "-r")
    forms = [json.dumps(document), json.dumps(as_version_4(document), indent=2)]
    for content in (*forms, forms[0].encode("utf-16"), forms[0].encode("utf-8-sig")):
        assert verdict(lint(write(tmp_path / "shown.json", content))) == FAULTS.get(call, [])


def test_inputs_that_are_not_at_hand_leave_rules_unchecked(store, tmp_path):
    document = shown(store, instantiate(store, "jaxlib { switch = false; }"))
    found = lint(write(tmp_path / "shown.json", json.dumps(document)))
    assert found.findings == []
    for rule in ("cuda-backend-missing", "cuda-library-missing"):
        assert "nix derivation show -r" in found.unchecked(rule)


def test_demands_and_options(store):
    healthy, cpu = instantiate(store, HEALTHY[2]), instantiate(store, HEALTHY[3])
    assert lint(healthy, "--expect", "cuda12", "--gpu-arch", "H100", "--solve").code == 0
    assert lint(healthy, "--gpu-arch", "V100").errors == ["gpu-arch-missing"]
    assert lint(cpu, "--expect", "cuda").errors == ["cuda-backend-missing"]
    assert "needs a built package" in run("graph", healthy).err


@pytest.mark.parametrize("as_json", [False, True])
def test_a_damaged_one_is_refused(store, tmp_path, as_json):
    derivation = instantiate(store, "cmake {}")
    text = json.dumps(shown(store, derivation)) if as_json else derivation.read_text()
    result = run(write(tmp_path / "cut", text[:-40]))
    assert result.code == 2 and "is damaged" in result.err
