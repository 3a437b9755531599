"""The picture as JSON, alone or inside the page that draws it."""

import base64
import hashlib
import html
import json
import re
from importlib import resources
from typing import Any

from recipe_lint.output.escaping import as_json, without_commands
from recipe_lint.output.graph.picture import Picture
from recipe_lint.output.json_report import SCHEMA, finding_as_json
from recipe_lint.support.text import printable


def picture_as_json(picture: Picture) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "target": picture.target,
        "basis": picture.basis,
        "nodes": [node._asdict() for node in picture.nodes.values()],
        "edges": [link._asdict() for link in picture.links],
        "findings": [finding_as_json(finding) for finding in picture.findings],
    }


def render_json(picture: Picture) -> str:
    return as_json(picture_as_json(picture))


def render_html(picture: Picture, unfolded: bool) -> str:
    """One file. Its policy lets it run its own script and style, and fetch nothing."""
    script = "\n".join(map(_asset, ("layout.js", "details.js", "page.js")))
    style = _asset("page.css")
    data = json.dumps({**picture_as_json(picture), "unfolded": unfolded}, separators=(",", ":"))
    parts = {
        "title": without_commands(html.escape(printable(picture.target)), "&#35;"),
        "policy": f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}",
        "style": style,
        "script": script,
        # Only "<" can end a script element, or open a comment in one.
        "data": without_commands(data.replace("<", "\\u003c"), "\\u0023"),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], _asset("page.html"))


def _asset(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text(encoding="ascii")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
