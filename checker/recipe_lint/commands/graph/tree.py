"""The picture for the terminal: as a tree, or as the chains that lead to one library."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from recipe_lint.commands.graph.picture import BASE_SYSTEM, FAULTS, STATES, Link, Node, Picture
from recipe_lint.linking.loader import VERBS
from recipe_lint.output.terminal import Painter
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import suggest
from recipe_lint.support.text import matches, plural

_STYLES = {"missing": "error", "faulty": "error", "doubtful": "warning", "unchecked": "note"}
# More libraries than this from one package, under one binary, are counted instead of listed.
_MOST_SIBLINGS = 3
Chain = tuple[Link, ...]


def render_tree(picture: Picture, colour: bool, unfolded: bool) -> str:
    paint = Painter(colour)
    lines = [paint(picture.target, "bold"), "", *_Tree(picture, paint, unfolded).lines(), ""]
    # At the end, because that is what a terminal is left showing.
    lines += _summary(picture, paint, unfolded)
    return "\n".join(lines) + "\n"


def node_text(node: Node, paint: Painter, label: str | None = None) -> str:
    style = _STYLES.get(node.state, "dim")
    text = paint(label or node.name, style if node.state in FAULTS else "")
    if not node.own and (node.path or node.group == BASE_SYSTEM):
        text += paint(f"  ({node.group})", "dim")
    if node.state != "found":
        state = node.state.upper() if node.state in FAULTS else node.state
        text += paint(f"  [{state}: {node.note}]", style)
    return text


class _Tree:
    def __init__(self, picture: Picture, paint: Painter, unfolded: bool) -> None:
        self._picture = picture
        self._paint = paint
        self._unfolded = unfolded
        self._expanded: set[str] = set()
        nodes = picture.nodes
        self._to_fault = picture.ways_to(key for key in nodes if nodes[key].state in FAULTS)
        exits = [
            link.source
            for link in picture.links
            if nodes[link.target].group not in (BASE_SYSTEM, nodes[link.source].group)
        ]
        # Folding one of these would hide another package, or something that is not in order.
        self._notable = picture.ways_to([*exits, *(k for k in nodes if nodes[k].state != "found")])

    def lines(self) -> Iterator[str]:
        picture = self._picture
        own = [node for node in picture.nodes.values() if node.own]
        own.sort(key=lambda node: (node.id not in self._to_fault, bool(picture.incoming(node.id))))
        for node in own:
            if node.id not in self._expanded:
                self._expanded.add(node.id)
                yield node_text(node, self._paint, node.id)
                yield from self._below(node.id)

    def _below(self, root: str) -> Iterator[str]:
        """Without recursion, since a package decides how deep this goes."""
        stack = [("", self._children(root))]
        while stack:
            indent, children = stack[-1]
            if not children:
                stack.pop()
                continue
            child = children.pop(0)
            branch = indent + ("|-- " if children else "`-- ")
            if isinstance(child, str):
                yield branch + self._paint(child, "dim")
                continue
            node = self._picture.nodes[child.target]
            verb = self._paint(VERBS[child.kind], "error" if child.marked else "dim")
            below = self._children(node.id)
            is_repeat = node.id in self._expanded and below
            again = self._paint("  (see above)", "dim") if is_repeat else ""
            yield f"{branch}{verb} {node_text(node, self._paint, child.name)}{again}"
            if node.id not in self._expanded:
                self._expanded.add(node.id)
                stack.append((indent + ("|   " if children else "    "), below))

    def _children(self, key: str) -> list[Link | str]:
        nodes = self._picture.nodes
        links = sorted(
            self._picture.outgoing(key),
            key=lambda link: (link.target not in self._to_fault, link.kind == "needed"),
        )
        if self._unfolded:
            return list(links)
        links = [
            link
            for link in links
            if nodes[link.target].group != BASE_SYSTEM or link.target in self._to_fault
        ]
        plain = {
            link: nodes[link.target].group
            for link in links
            if link.kind == "needed" and not nodes[link.target].own
            if link.target not in self._notable
        }
        folded = {group: n for group, n in Counter(plain.values()).items() if n > _MOST_SIBLINGS}
        return [
            *(link for link in links if plain.get(link) not in folded),
            *(f"links {count} libraries of {group}" for group, count in folded.items()),
        ]


def _summary(picture: Picture, paint: Painter, unfolded: bool) -> Iterator[str]:
    nodes = picture.nodes.values()
    states = Counter(node.state for node in nodes)
    yield ", ".join(f"{states[state]} {state}" for state in STATES if states[state])
    if not unfolded and (base := sum(node.group == BASE_SYSTEM for node in nodes)):
        yield paint(f"{plural(base, 'file')} of the base system left out; --all shows all", "dim")
    for finding in picture.findings:
        label = paint(f"{finding.severity}[{finding.rule}]", finding.severity)
        yield f"{label}: {paint(finding.message)}"
        yield f"   = {paint('fix', 'fix')}: {paint(finding.fix)}"


def nodes_named(picture: Picture, wanted: str) -> list[Node]:
    """By name or path; failing that, `libfoo.so`, `libfoo` and `foo` all mean `libfoo.so.1`."""
    names = {
        key: {node.name, key, key.rpartition("/")[2], *(e.name for e in picture.incoming(key))}
        for key, node in picture.nodes.items()
    }
    for patterns in ([wanted], [f"{wanted}.*", f"lib{wanted}.*"]):
        found = [key for key in names if any(matches(name, patterns) for name in names[key])]
        if found:
            return [picture.nodes[key] for key in found]
    hint = suggest(wanted, {node.name for node in picture.nodes.values()})
    raise CheckError(f"nothing in the graph is called '{wanted}'; {hint}")


def chains_to(picture: Picture, node: Node) -> list[Chain]:
    """A shortest one through each file that asks for it, and from each of the subject's binaries.

    Every chain would be too many: their number grows exponentially.
    """
    chains = [
        (*picture.chain(link.source), link)
        for link in picture.incoming(node.id)
        if all(step.source != node.id for step in picture.chain(link.source))
    ]
    ways = picture.ways_to([node.id])
    for key in ways:
        steps: list[Link] = []
        link = ways[key] if picture.nodes[key].own else None
        while link:
            steps.append(link)
            link = ways[link.target]
        chains.append(tuple(steps))
    return sorted(set(filter(None, chains)), key=lambda chain: (len(chain), chain))


def only_chains_to(picture: Picture, nodes: list[Node]) -> Picture:
    used = {link for node in nodes for chain in chains_to(picture, node) for link in chain}
    keys = {node.id for node in nodes} | {link.source for link in used}
    kept = {key: node for key, node in picture.nodes.items() if key in keys}
    return replace(picture, nodes=kept, links=tuple(e for e in picture.links if e in used))


def render_why(picture: Picture, nodes: list[Node], colour: bool) -> str:
    paint = Painter(colour)
    return "\n".join("\n".join(_lines(picture, node, paint)) + "\n" for node in nodes)


def _lines(picture: Picture, node: Node, paint: Painter) -> Iterator[str]:
    chains = chains_to(picture, node)
    yield node_text(node, paint)
    yield f"{plural(len(chains), 'chain')}:" if chains else "no other binary asks for it"
    for chain in chains:
        steps = (f" -> {paint(VERBS[link.kind], 'dim')} {paint(link.name)}" for link in chain)
        yield f"  {paint(chain[0].source)}{''.join(steps)}"
