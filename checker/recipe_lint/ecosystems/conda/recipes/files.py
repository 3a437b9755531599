"""The text files of a recipe, and their lines."""

import io
import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from recipe_lint.model.recipe import Script
from recipe_lint.model.report import RecipeLine
from recipe_lint.shell.reader import ScriptText, read_script
from recipe_lint.shell.words import HAS_VARIANT, ON_LINUX
from recipe_lint.support.groups import grouped
from recipe_lint.support.yaml_nodes import Node

# Sections that have no say in what is built.
_ASIDE = ("test", "tests", "about", "extra", "outputs")
_BEFORE_SCRIPT = re.compile(r"^[\s-]*(?:(?:script|content|then|else): +)?|\s+#\s*\[.*")


def as_text(content: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace").read()


@dataclass(frozen=True)
class RecipeFiles:
    # By path within the recipe's folder.
    texts: Mapping[str, str]
    name: str
    # The folder as the user would name it.
    folder: str = ""
    _followed: dict[object, Script] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.texts.get(self.name, "")

    @property
    def shown(self) -> str:
        return posixpath.normpath(posixpath.join(self.folder, self.name))

    @cached_property
    def places(self) -> Sequence[RecipeLine]:
        return ScriptText.of_file(self.name, self.text).places

    @cached_property
    def _words_of_scripts(self) -> set[str]:
        scripts = (text for name, text in self.texts.items() if name.endswith("sh"))
        return {HAS_VARIANT, *ON_LINUX, *re.findall(r"\w+", "\n".join(scripts))}

    def follow(self, script: ScriptText, variables: Mapping[str, str]) -> Script:
        """Most outputs and variants differ only in variables that no script names."""
        words = self._words_of_scripts.union(re.findall(r"\w+", script.text))
        named = {name: value for name, value in variables.items() if name in words}
        key = script.text, *script.places, *script.settings, *named.items()
        if key not in self._followed:
            self._followed[key] = read_script(script, named, self.texts)
        return self._followed[key]

    def lines_of(self, sections: Iterable[Node], without: str = "") -> list[RecipeLine]:
        """Those of an output, or of the top level. `without` is a key to leave out."""
        lines = []
        for section in sections:
            for key, (key_node, value) in entries(section).items():
                numbers = () if key in (*_ASIDE, without) else (key_node.line, *_numbers(value))
                if key == "tests" and isinstance(value.value, list):
                    listed = filter(None, (child(test, "package_contents") for test in value.value))
                    numbers = tuple(number for each in listed for number in _numbers(each))
                own = [self.places[n - 1] for n in numbers if n <= len(self.places)]
                # An output is written as a recipe is, only further in.
                own[:1] = [each._replace(text=each.text.lstrip(" -")) for each in own[:1]]
                lines += own
        return code_lines({line.line: line for line in reversed(lines)}.values())

    def script(self, written: str, own: Sequence[RecipeLine]) -> ScriptText:
        """A script that is named, or written out among the lines `own`."""
        name = posixpath.normpath(re.sub(r"^\$\S*RECIPE_DIR\W*/", "", written.strip()))
        for candidate in (name, f"{name}.sh"):
            if candidate in self.texts and candidate.endswith("sh"):
                return ScriptText.of_file(candidate, self.texts[candidate])
        by_text = grouped(own, lambda line: _BEFORE_SCRIPT.sub("", line.text).strip())
        starts = (line for line in own if re.match(r"[\s-]*script:", line.text))
        places = [next(starts, RecipeLine(self.name, 1, ""))]
        for text in written.split("\n"):
            same = by_text.get(text.strip().lstrip("- "), [places[-1]])
            places.append(same[min(bisect_left(same, places[-1]), len(same) - 1)])
        return ScriptText(written, places[1:])


def code_lines(lines: Iterable[RecipeLine]) -> list[RecipeLine]:
    """In order, without comments and blank lines."""
    return sorted(each for each in lines if each.text.strip()[:1] not in ("", "#"))


def entries(node: Node | None) -> dict[str, tuple[Node, Node]]:
    return node.value if node and isinstance(node.value, dict) else {}


def child(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = entries(node).get(key, (None, None))[1]
    return node


def _numbers(node: Node) -> Iterator[int]:
    text = node.value if isinstance(node.value, str) else ""
    yield from range(node.line, node.line + text.count("\n") + 1)
    children = node.value if isinstance(node.value, list) else []
    for each in (*children, *(part for pair in entries(node).values() for part in pair)):
        yield from _numbers(each)
