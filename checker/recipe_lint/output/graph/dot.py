"""The picture for Graphviz."""

from collections.abc import Iterator

from recipe_lint.output.escaping import for_log
from recipe_lint.output.graph.picture import BASE_SYSTEM, FAULTS, Node, Picture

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


def render_dot(picture: Picture, unfolded: bool) -> str:
    return "\n".join(_lines(picture, unfolded)) + "\n"


def _quoted(*lines: str) -> str:
    """Graphviz reads both backslash escapes and HTML entities in a label."""
    table = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(for_log(line).translate(table) for line in lines) + '"'


def _lines(picture: Picture, unfolded: bool) -> Iterator[str]:
    on_the_way = picture.ways_to(key for key, n in picture.nodes.items() if n.state in FAULTS)
    groups: dict[str, list[Node]] = {}
    ids: dict[str, str] = {}
    for key, node in picture.nodes.items():
        if unfolded or node.group != BASE_SYSTEM or key in on_the_way:
            groups.setdefault(node.group, []).append(node)
            ids[key] = f"n{len(ids)}"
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
