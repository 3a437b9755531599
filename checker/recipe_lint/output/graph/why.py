"""The chains that lead to one library."""

from collections.abc import Iterator
from dataclasses import replace

from recipe_lint.linking.loader import VERBS
from recipe_lint.output.graph.picture import Link, Node, Picture
from recipe_lint.output.graph.tree import node_text
from recipe_lint.output.text import Painter
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import suggest
from recipe_lint.support.text import matches, plural

Chain = tuple[Link, ...]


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
