"""dependency-unbounded and dependency-floor-too-low."""

import pytest

from fixtures.channel import write_channel
from fixtures.cli import lint, run
from fixtures.compiler import extension, library
from fixtures.packages import CondaPackage, Wheel
from fixtures.widgets import calling, defining, provider, user

pytestmark = pytest.mark.usefixtures("no_user_settings")

UNBOUNDED, FLOOR = "dependency-unbounded", "dependency-floor-too-low"


@pytest.mark.parametrize(
    ("name", "depends", "warns"),
    [
        ("libabsl_base.so.2601.0.0", ["libabseil >=20260107"], True),
        ("libabsl_base.so.2601.0.0", ["libabseil * cxx17*", "libabseil <20260108.0a0"], False),
        ("libwidget.so.1", ["widget"], True),
        ("libwidget.so.1", ["libwidget >=1,!=1.5"], True),
        ("libwidget.so.1", ["widget 1.*"], False),
        ("libwidget.so.1", ["widget <2|>=3"], True),
        ("libre2.so.11", ["libre2-11"], False),
        ("libxml2.so.16", ["libxml2", "libxml2-16 >=2.14"], False),
        ("libstdc++.so.6", ["libstdcxx >=13"], False),
        ("libcublas.so.12", ["libcublas"], True),
        ("libcublas.so.12", ["libcublas", "cuda-version >=12,<13"], False),
        ("libcudnn.so.9", ["libcudnn >=9", "cuda-version >=12,<13"], True),
    ],
)
def test_unbounded_needs_no_network(name, depends, warns, package):
    library(package / "lib/libdemo.so", links=[name], rpath="$ORIGIN")
    outcome = lint(package.add(*depends).conda()).report["outcomes"][UNBOUNDED]
    assert outcome == ("failed" if warns else "passed")


@pytest.mark.parametrize(
    ("name", "requirement", "warns"),
    [
        ("libc10.so", "torch>=2.4", True),
        ("libc10.so", "torch~=2.4.0", False),
        ("libcublas.so.12", "nvidia-cublas-cu12", False),
    ],
)
def test_an_unbounded_wheel(name, requirement, warns, tmp_path):
    wheel = Wheel(tmp_path / "demo", "demo", requires=[requirement])
    extension(wheel / "demo/_core.so", links=[name])
    outcome = lint(wheel.pack(tmp_path)).report["outcomes"][UNBOUNDED]
    assert outcome == ("failed" if warns else "passed")


@pytest.mark.parametrize("has_library", [False, True])
def test_only_a_package_of_pins_bounds_for_another(has_library, package, tmp_path):
    prefix, other = tmp_path / "env", CondaPackage(tmp_path / "other", "other").add("widget <2")
    if has_library:
        library(other / "lib/libother.so.1")
    for each in (provider(tmp_path, "widget", "1", ""), other, user(package, "", "widget")):
        each.add("other <2").install(prefix) if each is package else each.install(prefix)
    assert lint(prefix, "--package", "demo").warnings == [UNBOUNDED] * has_library


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    """`widget` has had `new` since 1.10, and `gadget` has had `more` since 3."""
    folder, packages = tmp_path_factory.mktemp("versions"), []
    for version in ("1.0", "1.2", "1.9", "1.10", "1.11"):
        names = ["old", "new"] if version in ("1.10", "1.11") else ["old"]
        packages.append(provider(folder, "widget", version, defining(*names)))
    for version in "1234":
        packages.append(provider(folder, "gadget", version, defining("more") * (version > "2")))
    crash = "__attribute__((constructor)) static void start(void) { __builtin_trap(); }"
    packages += (provider(folder, "crasher", each, crash * (each < "2")) for each in "123")
    packages += (provider(folder, "calm", each, "") for each in "12")
    packages.append(CondaPackage(folder / "outer", "outer").add("crasher"))
    return write_channel(folder / "channel", packages)


def lowest(package, channel, *options):
    return lint(package.conda(), *(options or ["--deep"]), "--resolution=lowest", "-c", channel)


def test_a_dishonest_floor_gets_the_right_bound(package, channel):
    user(package, calling("new"), "calm <3", "widget >=1.2,<2")
    assert lint(package.conda(), "--deep", "-c", channel).findings == []
    (finding,) = lowest(package, channel).findings
    assert finding["message"] == "widget >=1.2,<2 allows widget 1.2, with which demo 1.0 fails"
    assert (finding["rule"], finding["severity"]) == (FLOOR, "error")
    assert "widget >=1.10 " in finding["fix"] and "new" in finding["evidence"][0]


def test_an_honest_floor(package, channel):
    lowest(user(package, calling("new"), "widget >=1.10,<2"), channel).assert_clean(FLOOR)


def test_each_low_floor_is_one_finding(package, channel):
    result = lowest(user(package, calling("new", "more"), "widget <2", "gadget <5"), channel)
    fixes = sorted(each["fix"].split()[1:3] for each in result.findings)
    assert fixes == [["gadget", ">=3"], ["widget", ">=1.10"]], result


def test_a_fault_of_every_version_is_not_the_floors(package, channel):
    result = lowest(user(package, calling("absent"), "widget <2"), channel)
    assert result.errors == ["symbol-missing"], result


def test_only_a_run_shows_that_an_old_version_crashes(package, channel):
    user(package, "", "calm <3", "crasher <4")
    assert lowest(package, channel).code == 0
    result = lowest(package, channel, "--runtime")
    assert result.errors == [FLOOR] and "crasher >=2 " in result.findings[0]["fix"], result


def test_indirect_dependencies_stay_the_newest(package, channel):
    user(package, "", "crasher").drop("crasher").add("outer <2")
    assert lowest(package, channel, "--runtime").code == 0


def test_selecting_it_still_judges_by_every_rule(package, channel):
    user(package, calling("new"), "widget <2")
    assert lowest(package, channel, "--deep", "--select", FLOOR).errors == [FLOOR]
    assert lowest(package, channel, "--solve", "--select", FLOOR).code == 2
    assert lint(package.conda(), "--select", FLOOR).code == 2


def test_it_is_refused_where_nothing_is_solved(package, prefix):
    for words in ([package.conda()], [prefix, "--deep"]):
        result = run(*words, "--resolution", "lowest")
        assert result.code == 2 and "--resolution lowest" in result.err
