"""The picture as a file: JSON, the page that draws that JSON, or DOT for Graphviz."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Iterator
from importlib import resources
from typing import Any

from recipe_lint.commands.graph.picture import BASE_SYSTEM, FAULTS, Picture
from recipe_lint.output.common import as_json, for_log, without_commands
from recipe_lint.output.json_report import SCHEMA, finding_as_json
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import printable

_RED = '"#c81e1e"'
_NODE_STYLES = {
    "missing": f"style=filled, fillcolor={_RED}, color={_RED}, fontcolor=white",
    "faulty": f"color={_RED}, fontcolor={_RED}, penwidth=2",
    "doubtful": 'style=filled, fillcolor="#fde68a", color="#b45309"',
    "unchecked": 'style=dashed, color="#2563eb", fontcolor="#2563eb"',
    "optional": 'style=dotted, color="#6b7280", fontcolor="#6b7280"',
    "found": "style=filled, fillcolor=white",
}
_LINE_STYLES = {"needed": "solid", "dlopen": "dashed", "exec": "dotted"}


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


def render_dot(picture: Picture, unfolded: bool) -> str:
    return "\n".join(_lines(picture, unfolded)) + "\n"


def _quoted(*lines: str) -> str:
    """Graphviz reads both backslash escapes and HTML entities in a label."""
    table = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(for_log(line).translate(table) for line in lines) + '"'


def _lines(picture: Picture, unfolded: bool) -> Iterator[str]:
    on_the_way = picture.ways_to(key for key, n in picture.nodes.items() if n.state in FAULTS)
    shown = [
        n
        for n in picture.nodes.values()
        if unfolded or n.group != BASE_SYSTEM or n.id in on_the_way
    ]
    groups = grouped(shown, lambda node: node.group)
    ids = {node.id: f"n{number}" for number, node in enumerate(shown)}
    yield "digraph libraries {"
    yield f"  graph [label={_quoted(picture.target)}, labelloc=t, rankdir=LR, fontname=Helvetica];"
    yield "  node [shape=box, fontname=Helvetica, fontsize=11, height=0.3];"
    yield '  edge [color="#9ca3af"];'
    for number, (group, nodes) in enumerate(groups.items()):
        yield f"  subgraph cluster_{number} {{"
        yield f'    graph [label={_quoted(group)}, style="rounded,filled", color="#f3f4f6"];'
        for node in nodes:
            label = _quoted(node.name, *([] if node.state == "found" else [node.state]))
            tooltip, style = _quoted(node.path or node.note), _NODE_STYLES[node.state]
            yield f"    {ids[node.id]} [label={label}, tooltip={tooltip}, {style}];"
        yield "  }"
    for link in picture.links:
        if link.source in ids and link.target in ids:
            mark = f", color={_RED}, penwidth=2.5" if link.marked else ""
            style = f"style={_LINE_STYLES[link.kind]}{mark}"
            yield f"  {ids[link.source]} -> {ids[link.target]} [{style}];"
    yield "}"
