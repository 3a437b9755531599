"""The HTML page of `recipe-lint graph`, in a real browser with no network."""

import os
import re

import pytest
from selenium.webdriver import Keys

from fixtures import published
from fixtures.browser import chromium
from fixtures.cli import run
from fixtures.compiler import compile_c, library

RED = "rgba(200, 30, 30, 1)"


class Page:
    def __init__(self, browser, folder):
        self.browser, self.file = browser, folder / "graph.html"

    def open(self, target, **options):
        result = run("graph", target, "--format", "html", "-o", self.file, **options)
        assert result.code == 0, result
        self.browser.get(self.file.as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        (element,) = self.all(selector)
        return element

    def names(self, selector=".row[data-name]"):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.dataset.name)"
        return self.browser.execute_script(script, selector)

    def row(self, name):
        return self.one(f'.row[data-name="{name}"]')

    def is_in_sight(self, element):
        script = """const box = arguments[0].getBoundingClientRect();
            return [box.left + 2, box.right - 2].every(x =>
                arguments[0].contains(document.elementFromPoint(x, box.top + box.height / 2)))"""
        return self.browser.execute_script(script, element)

    def assert_opens_on_cusolver(self):
        assert self.names(".row.missing") == ["libcusolver.so"]
        assert self.row("libcusolver.so").value_of_css_property("background-color") == RED
        assert self.names(".row.on-path") == ["_solver.so", "_versions.so"]
        assert all(map(self.is_in_sight, self.all(".row.missing, .row.on-path, .finding.error")))
        assert len(self.all("#edges .marked")) == len(self.all("#edges .marked.dlopen")) == 2
        assert "add libcusolver-dev" in self.one("#verdict").text
        assert "libc.so.6" not in self.names()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    # A script's error would be logged, and so would a request that the page's policy refused.
    assert browser.get_log("browser") == []


def test_it_opens_on_the_fault_and_needs_nothing_else(page, jaxlib):
    page.open(jaxlib.drop("libcusolver-dev").extracted())
    page.assert_opens_on_cusolver()
    dashes = {
        page.all(f"#edges .{kind}")[0].value_of_css_property("stroke-dasharray")
        for kind in ("needed", "dlopen", "exec")
    }
    assert len(dashes) == 3
    assert not re.search(r"https?://|\b(src|href)=", page.file.read_text())


def test_search_details_and_the_base_system(page, prefix):
    page.open(prefix)
    assert "No findings" in page.one("#verdict").text
    page.row("libcudnn.so").click()
    assert "libcudnn 9.10.2" in page.one("#details").text
    assert [each.text for each in page.all("#details li button")][:1] == ["xla_cuda_plugin.so"]
    page.all("#details li button")[0].click()
    assert "sm_80, sm_90" in page.one("#details").text

    page.one("#search").send_keys("LIBC.so", Keys.ENTER)
    assert page.names(".row.match") == page.names(".row.selected") == ["libc.so.6"]
    assert "libcuda.so.1" not in page.names()
    page.one("#base").click()
    assert "libcuda.so.1" in page.names()


def test_unchecked_and_optional_do_not_look_like_faults(page, jaxlib):
    library(jaxlib / "lib/libextra.so", links=["libunheard.so.1"])
    page.open(jaxlib.drop("libcusolver-dev").extracted())
    rows = [page.one(f".row.{state}") for state in ("missing", "unchecked", "optional")]
    assert [row.value_of_css_property("background-color") == RED for row in rows] == [1, 0, 0]
    assert len({row.value_of_css_property("color") for row in rows}) == 3
    assert page.names(".card.alarm .row") == ["libcusolver.so"]


def test_names_stay_text(page, package, tmp_path):
    name = "<!--<script>{{data}}<img src=x onerror=alert(1)>.so"
    compile_c(package / "lib" / name, links=["</script><h1>.so"])
    page.open(package.extracted().rename(tmp_path / "<i>{{script}}"))
    assert set(page.names()) == {name, "</script><h1>.so"}
    page.one(".row.found").click()
    assert page.one("#details h2").text == name
    assert page.one("h1").text.endswith("<i>{{script}}")
    assert not page.all("img, h1 i")


@pytest.mark.real
def test_the_published_jaxlib_without_libcusolver_dev(page, tmp_path):
    """Set RECIPE_LINT_SCREENSHOT=docs/graph.png to renew the picture in the docs."""
    package = published.editable(published.corpus_archive("jaxlib-0.9.2"), tmp_path / "jaxlib")
    package.drop("libcusolver-dev").extracted().rename(tmp_path / package.stem)
    page.open(package.stem, cwd=tmp_path)
    page.assert_opens_on_cusolver()
    if path := os.environ.get("RECIPE_LINT_SCREENSHOT"):
        page.browser.save_screenshot(path)
    folded = len(page.names())
    page.all(".card.own .row.more")[0].click()
    assert len(page.names()) > folded + 30
