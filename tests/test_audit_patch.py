"""`audit --format repodata-patch`."""

from fnmatch import fnmatchcase

import yaml

from fixtures.channel import write_channel
from fixtures.cli import run
from fixtures.compiler import library
from fixtures.packages import CondaPackage


def applied(stanzas, package):
    """As conda-forge's patch format is documented."""
    record = package.index | {"artifact": f"{package.stem}.conda"}
    for stanza in stanzas:
        wanted = stanza["if"]
        assert set(wanted) == {"name", "subdir_in", "artifact_in", "timestamp_lt"}
        if (
            (record["name"], record["subdir"]) == (wanted["name"], wanted["subdir_in"])
            and any(fnmatchcase(record["artifact"], each) for each in wanted["artifact_in"])
            and record["timestamp"] < wanted["timestamp_lt"]
        ):
            record["depends"] = record["depends"] + [c["add_depends"] for c in stanza["then"]]
    return {"depends": record["depends"]}


def test_a_patched_channel_passes(tmp_path):
    def build(version, *depends, **options):
        package = CondaPackage(tmp_path / version, version=version, timestamp=1700000000000)
        library(package / "lib/libdemo.so", rpath="$ORIGIN", **options)
        return package.add(*depends)

    def audit(spec, *options):
        return run("audit", f"{tmp_path / 'channel'}::{spec}", *options)

    packages = [
        build("1", links=["libcufft.so.11", "libgomp.so.1"]),
        build("2", links=["libcufft.so.11"]),
        build("3", links=["libcufft.so.11"]),
        build("4", "libcufft", links=["libcufft.so.11"]),
        build("5", flags=["-Wl,-z,execstack"]),
    ]
    write_channel(tmp_path / "channel", packages)
    result = audit("demo", "--format", "repodata-patch")
    stanzas = list(yaml.safe_load_all(result.out))
    assert result.code == 1 and [len(each["if"]["artifact_in"]) for each in stanzas] == [1, 2]
    assert "#   demo-5-h0_0.conda: error[executable-stack]" in result.out

    patches = {each.stem: applied(stanzas, each) for each in packages}
    write_channel(tmp_path / "channel", packages, patches)
    assert patches["demo-4-h0_0"]["depends"] == packages[3].index["depends"]
    again = audit("demo<5", "--format", "repodata-patch")
    assert (again.code, yaml.safe_load(again.out)) == (0, None)
