"""What release 0.1.0 (f4faf19) offered still works. Anything may be added, and nothing removed.

The files in released/ are a record of that release: never edit them to make a test pass.
"""

import json
import subprocess
import sys

import pytest
import yaml

from fixtures.cli import lint, run
from fixtures.compiler import compile_c, library
from fixtures.faulty import with_error, with_warning
from fixtures.interface import PARTS, RELEASED, released
from fixtures.packages import SITE, CondaPackage, write
from recipe_lint.checks.engine.selection import load_catalog


@pytest.mark.parametrize("part", PARTS)
def test_nothing_is_removed(part, tmp_path):
    assert released(part)
    assert sorted(released(part) - set(PARTS[part](tmp_path))) == []


def test_every_check_takes_its_released_keys(jaxlib):
    path = RELEASED / "every-check.yaml"
    ids = {rule["id"] for rule in yaml.safe_load(path.read_text())["rules"]}
    result = lint(jaxlib.extracted(), "--rules", path)
    assert result.code == 0 and ids <= set(result.report["outcomes"]), result
    finding = result.finding("my-every-key")
    assert (finding["severity"], finding["message"], finding["fix"]) == ("note", "m", "f")
    assert "my-every-key" in run("explain", "my-former-id", "--rules", path).out


def test_every_fact_takes_its_released_keys(jaxlib):
    result = lint(jaxlib.extracted(), "--rules", RELEASED / "every-fact.yaml")
    result.assert_clean("cuda-library-missing")


def test_every_setting_is_obeyed(package):
    target = with_warning(with_error(package)).extracted()
    result = lint(target, "--config", RELEASED / "every-setting.yaml")
    assert [(each["rule"], each["severity"]) for each in result.findings] == [
        ("expectation-unmatched", "warning"),
        ("rpath-leak", "note"),
    ]
    assert result.code == 1
    assert result.report["outcomes"] == {
        "library-missing": "waived",
        "rpath-leak": "failed",
        "expectation-unmatched": "failed",
        "waiver-stale": "passed",
        "onnxruntime-provider-missing": "not-applicable",
    }


def test_the_documented_configuration(jaxlib):
    options = "--config", RELEASED / "documented-configuration.yaml"
    library(jaxlib / "lib/libvendored.so", flags=["-Wl,-z,execstack"])
    result = lint(jaxlib.extracted(), *options)
    result.assert_clean("gpu-arch-missing")
    assert [each["rule"] for each in result.report["waived"]] == ["executable-stack"]
    assert "metadata-mismatch" not in result.report["outcomes"]
    assert lint(with_warning(jaxlib).extracted(), *options).errors == ["rpath-leak"]


def test_the_documented_rule_file(tmp_path):
    rule, options = "onnxruntime-provider-missing", ("--rules", RELEASED / "documented-rules.yaml")
    package = CondaPackage(tmp_path / "onnxruntime", "onnxruntime", build="cuda129_0")
    package.add("__cuda", "cuda-version >=12.9,<13", "cudnn >=9.10,<10")
    provider = package / SITE / "onnxruntime/capi/libonnxruntime_providers_cuda.so"
    compile_c(provider, "void GetProvider(void) {}", gpu=["sm_90"], rpath="$ORIGIN/../../../..")
    lint(package.extracted(), *options).assert_clean(rule, "cuda-library-missing")
    without_cudnn = lint(package.drop("cudnn").extracted(), *options)
    assert "cuDNN" in without_cudnn.finding("cuda-library-missing")["message"]
    provider.unlink()
    finding = lint(package.extracted(), *options).finding(rule)
    assert "cannot use a GPU" in finding["message"]
    assert finding["fix"] == "pass --use_cuda to build.py"


def test_the_documented_program(package, tmp_path):
    library(package / "lib/libkernels.so", gpu=["sm_90"])
    with_warning(package).conda(tmp_path / "build_artifacts")
    program = [sys.executable, RELEASED / "documented-program.txt"]
    result = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout.startswith("warning rpath-leak"), result


def test_a_users_rule_replaces_a_built_in_one(package, tmp_path):
    later = [name for name in load_catalog().rules if not name.startswith("host-")]
    fields = {"severity": "note", "summary": "s", "message": "mine", "fix": "f"}
    fields |= {"added-later": True}  # A stored file may have this key.
    fields |= {"check": "required-files", "with": {"files": {"path": "absent"}}}

    def with_rules(names):
        rules = {"format": 1, "rules": [{"id": name, **fields} for name in names]}
        return lint(package.extracted(), "--rules", write(tmp_path / "r.yaml", json.dumps(rules)))

    assert later and sorted(each["rule"] for each in with_rules(later).findings) == sorted(later)
    assert "is already defined" in with_rules(["library-missing"] * 2).err
