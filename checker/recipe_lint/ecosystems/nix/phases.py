"""A derivation's flags and the phases that stdenv would run, as one script."""

import re
from collections.abc import Iterator, Mapping

from recipe_lint.ecosystems.nix.derivations import Derivation
from recipe_lint.ecosystems.nix.store import STORE_NAME
from recipe_lint.model.recipe import Command, Script
from recipe_lint.model.report import RecipeLine
from recipe_lint.shell.reader import ScriptText, read_script
from recipe_lint.shell.words import ON_LINUX
from recipe_lint.support.credentials import redact

_PHASES = ("unpack", "patch", "configure", "build", "check", "install", "fixup", "installCheck")
# The attributes that stdenv, its hooks or a build tool read. Any other matters where it is used.
_SETTING = re.compile(
    r"\w*(Flags|FlagsArray|Args|Features)|[A-Z][A-Z\d_]*|appendRunpaths|runtimeDependencies"
)
_STORE_PREFIX = re.compile(rf"(?:/[\w.-]+){{1,32}}?/(?={STORE_NAME})\w{{32}}-")
_LONGEST_LINE = 1024


def line_of(attribute: str, text: str, file: str) -> RecipeLine:
    """A derivation has no lines of its own, so each says which attribute it is from."""
    return RecipeLine(
        file,
        1,
        redact(f"{attribute}: {_STORE_PREFIX.sub('', text[:8192].strip())}"[:_LONGEST_LINE]),
    )


def script_of(derivation: Derivation, file: str) -> Script:
    attributes = derivation.attributes
    settings = [
        Command(("export", f"{name}={value}"), line_of(name, value, file))
        for name, value in attributes.items()
        if value and _SETTING.fullmatch(name)
    ]
    lines = [
        (name, line) for name in _that_run(attributes) for line in attributes[name].split("\n")
    ]
    places = [line_of(name, line, file) for name, line in lines] or [RecipeLine(file, 1, "")]
    text = ScriptText("\n".join(line for _, line in lines), places, settings)
    return read_script(text, {**ON_LINUX, **attributes}, {})


def _that_run(attributes: Mapping[str, str]) -> Iterator[str]:
    """The attributes with shell code, in order."""
    names = ["buildCommand"]
    for phase in () if attributes.get("buildCommand") else _PHASES:
        title = phase[0].upper() + phase[1:]
        is_optional = title.endswith("Check")
        if not attributes.get(f"do{title}") if is_optional else attributes.get(f"dont{title}"):
            continue
        # A phase that is written out runs only the hooks that it calls.
        own = attributes.get(f"{phase}Phase")
        names += (
            name
            for name in (f"pre{title}", f"{phase}Phase", f"post{title}")
            if not own or name.endswith("Phase") or f"runHook {name}" in own
        )
    return (name for name in names if attributes.get(name))
