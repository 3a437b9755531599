"""The manual's links lead somewhere, its commands exist, and its examples print what it shows."""

import re
import shlex

import click
import pytest

from recipe_lint.commands.main import main as cli
from tools.examples import BLOCK, ROOT, pages, with_output

# They install CUDA environments of their own.
LARGE = ("tutorial.md", "environment.md")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    for page in pages():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            assert not anchor or anchor in anchors(target), (page, file, anchor)


def test_every_option_in_an_example_is_one_of_its_command():
    context = click.Context(cli)
    for page in pages():
        for line in re.findall(r"(?m)^(?:\$ )?(?:\./)?recipe-lint (.*\S)", page.read_text()):
            if line.startswith("-") or "`" in line or not re.search(r" --?\w", line):
                continue
            words = shlex.split(re.split(r" (?:--|\||&&) ", line)[0], comments=True)
            command = cli.get_command(context, words[0]) or cli.get_command(context, "check")
            command = getattr(command, "commands", {}).get((words[1:] and words[1]) or "", command)
            known = {name for parameter in command.params for name in parameter.opts}
            assert {word for word in words if word.startswith("-")} <= known, (page, line)


@pytest.mark.real
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.extended] * (page.name in LARGE))
        for page in pages()
        if BLOCK.search(page.read_text())
    ],
)
def test_the_examples_print_what_is_shown(page, tmp_path):
    text = page.read_text()
    advice = f"run `python -m tools.examples {page.relative_to(ROOT)}`"
    assert with_output(text, tmp_path.resolve()) == text, advice
