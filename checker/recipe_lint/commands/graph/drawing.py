"""From the graphs and reports of a target's subjects to a picture."""

from collections.abc import Sequence
from dataclasses import replace

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context
from recipe_lint.commands.graph.picture import (
    BASE_SYSTEM,
    FAULTS,
    NO_PACKAGE,
    NOT_FOUND,
    STATES,
    Basis,
    Link,
    Node,
    Picture,
    State,
)
from recipe_lint.linking.graph import Edge
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Finding
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import matches, size_text

_ABSENCE_CHECKS = ("libraries-resolve", "tools-resolve")


def draw(subjects: Sequence[tuple[Context, Sequence[Finding]]]) -> Picture:
    """One picture of the subjects of one target, each with its findings."""
    nodes: dict[str, Node] = {}
    links: dict[tuple[str, str, str], Link] = {}
    numbers: dict[Finding, int] = {}
    for context, findings in subjects:
        subject = context.subject
        if not subject.is_for_linux:
            raise CheckError(
                f"{subject.label}: only Linux binaries are read; it is {subject.platform}"
            )
        drawing = _Drawing(context, findings)
        drawing.add_edges()
        drawing.add_findings()
        places = [numbers.setdefault(finding, len(numbers)) for finding in findings]
        for key, node in drawing.nodes.items():
            placed = node._replace(findings=tuple(places[number] for number in node.findings))
            nodes[key] = _joined(nodes.get(key, placed), placed)
        for ends, link in drawing.links.items():
            if ends not in links or links[ends].need == "optional":
                links[ends] = link
    context = subjects[0][0]
    label = context.source.label if subjects[1:] else context.subject.label
    if not nodes:
        raise CheckError(f"{label}: nothing to draw, since it has no binary")
    ordered = sorted(nodes.values(), key=lambda n: (STATES.index(n.state), not n.backend, n.id))
    basis: Basis = "solved" if context.environment.is_complete else "declared"
    basis = "deep" if context.source.is_deep else basis
    basis = "installed" if context.source.installed else basis
    nodes = {node.id: node for node in ordered}
    return _with_marks(Picture(label, basis, nodes, tuple(links.values()), tuple(numbers)))


def _joined(first: Node, second: Node) -> Node:
    """A file that two subjects load has the worse of its two states."""
    worse = min(first, second, key=lambda node: (STATES.index(node.state), not node.own))
    return worse._replace(
        own=first.own or second.own,
        backend=first.backend or second.backend,
        findings=tuple(dict.fromkeys((*first.findings, *second.findings))),
    )


def _with_marks(picture: Picture) -> Picture:
    marked: set[Link] = set()
    for node in picture.nodes.values():
        if node.state in FAULTS and node.path is None:
            for link in picture.incoming(node.id):
                marked.update(picture.chain(link.source), [link])
        elif node.state in FAULTS:
            marked.update(picture.chain(node.id))
    links = tuple(link._replace(marked=link in marked) for link in picture.links)
    return replace(picture, links=links)


class _Drawing:
    def __init__(self, context: Context, findings: Sequence[Finding]) -> None:
        self._context = context
        self._findings = findings
        self._backends = {backend.path for backend in context.subject.backends}
        self._base_names = [n for group in context.catalog.system_libraries for n in group.names]
        self.nodes: dict[str, Node] = {}
        self.links: dict[tuple[str, str, str], Link] = {}
        subject = context.subject
        for path in (*subject.binaries, *subject.damaged, *(b.path for b in subject.foreign)):
            binary = subject.binaries.get(path)
            key = self._file(path, binary.opened_as if binary else path)
            self.nodes[key] = self.nodes[key]._replace(own=True, group=self._owner(path))

    def add_edges(self) -> None:
        graph = self._context.graph
        # The interpreter, and what only it loads, are not part of the subject's picture.
        edges = [edge for edge in graph.edges if edge.lookup.requester in graph.needs]
        targets = [self._target(edge) for edge in edges]
        for edge, target in zip(edges, targets, strict=True):
            lookup = edge.lookup
            source = self._file(lookup.requester, lookup.requester)
            via = str(lookup.search.winner.via) if lookup.search.winner else ""
            via = "already loaded" if lookup.outcome == "loaded" and not via else via
            link = Link(source, target, lookup.kind, lookup.name, via, edge.need)
            self.links.setdefault((source, target, lookup.kind), link)

    def add_findings(self) -> None:
        """A finding that is not about something absent belongs to the file that it names."""
        placed = {number for node in self.nodes.values() for number in node.findings}
        for number, finding in enumerate(self._findings):
            node = self.nodes.get(finding.file or "")
            if node is None or number in placed:
                continue
            node = node._replace(findings=(*node.findings, number))
            if node.state == "found" and finding.severity != "note":
                node = node._replace(
                    state="faulty" if finding.severity == "error" else "doubtful",
                    note=finding.rule,
                    group=NO_PACKAGE if node.group == BASE_SYSTEM else node.group,
                )
            self.nodes[node.id] = node

    def _target(self, edge: Edge) -> str:
        lookup = edge.lookup
        if lookup.outcome == "system":
            note = "left to the user's machine"
            node = Node(f"system:{lookup.name}", lookup.name, None, BASE_SYSTEM, note=note)
        elif lookup.path is not None:
            return self._file(lookup.path, lookup.opened_as or lookup.path)
        else:
            state, note, numbers = _state_of(lookup, self._context, self._findings)
            # One requester's absent library may be a fault where another's is not.
            node = Node(f"{state}:{lookup.name}", lookup.name, None, NOT_FOUND, state, note)
            searched = "\n".join(evidence.places_searched(lookup, self._context))
            node = node._replace(findings=numbers, details={"places searched": searched})
        return self.nodes.setdefault(node.id, node).id

    def _file(self, path: str, opened_as: str) -> str:
        context = self._context
        key = context.source.show(path)
        if key not in self.nodes:
            facts = context.graph.facts.get(path)
            found = context.environment.tree.find(path)
            name = evidence.name_of(opened_as)
            is_base = matches((facts and facts.soname) or name, self._base_names)
            is_listed = found is not None and not found.entry.contents_known
            self.nodes[key] = Node(
                id=key,
                name=name,
                path=key,
                group=BASE_SYSTEM if is_base else self._owner(path),
                note="known by name alone: what it loads was not read" if is_listed else "",
                backend=path in self._backends,
                details={"package": self._owner(path), **(_details(facts) if facts else {})},
            )
        return key

    def _owner(self, path: str) -> str:
        binary, owner = self._context.subject.binaries.get(path), self._context.environment.owner
        return str(binary.package if binary else owner(path) or NO_PACKAGE)


def _details(facts: ElfFacts) -> dict[str, str]:
    details = {
        "size": size_text(facts.size),
        "soname": facts.soname or "",
        "GPU code": ", ".join(map(str, sorted(facts.gpu_archs))),
        "DT_RUNPATH" if facts.runpath else "DT_RPATH": "\n".join(facts.run_paths),
    }
    return {key: value for key, value in details.items() if value}


def _state_of(
    lookup: Lookup, context: Context, findings: Sequence[Finding]
) -> tuple[State, str, tuple[int, ...]]:
    """With a note, and its findings. Only a finding makes it a fault, as in the report."""
    verdict = context.verdicts.on(lookup)
    if not verdict or verdict.level == "listed":
        return "optional", "not there, and not required", ()
    if verdict.level == "unchecked":
        return "unchecked", verdict.lack.doubt.replace("{names}", lookup.name), ()
    if not (numbers := _findings_about(lookup, context, findings)):
        return "unchecked", "not found, and the rule for that is switched off or waived", ()
    worst = findings[numbers[0]]
    return "missing" if worst.severity == "error" else "doubtful", worst.fix, numbers


def _findings_about(
    lookup: Lookup, context: Context, findings: Sequence[Finding]
) -> tuple[int, ...]:
    """Those that report it as missing, or else the cause that took their place."""
    rules = context.catalog.rules
    reporters = {name for name, rule in rules.items() if rule.check in _ABSENCE_CHECKS}
    keys = {lookup.name, *context.catalog.keys_of(lookup.name)}
    direct = tuple(
        number
        for number, finding in enumerate(findings)
        if finding.rule in reporters and {lookup.name, stem_of(lookup.name)} & set(finding.about)
    )
    return direct or tuple(
        number
        for number, finding in enumerate(findings)
        if reporters & set(rules[finding.rule].explains) and keys & set(finding.about)
    )
