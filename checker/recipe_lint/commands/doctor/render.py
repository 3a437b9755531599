"""What `doctor` found: for a terminal, for an issue, and for programs."""

import os
import pwd
import re
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from recipe_lint.commands.doctor.diagnosis import Diagnosis, Library, verdict
from recipe_lint.frameworks.interface import frameworks
from recipe_lint.model.report import Finding
from recipe_lint.output.common import as_json, fence_for
from recipe_lint.output.json_report import SCHEMA, subject_as_json
from recipe_lint.output.terminal import Painter, paragraphs
from recipe_lint.output.text import finding_lines, summary_lines
from recipe_lint.runtime.host import Pair
from recipe_lint.support.about import VERSION
from recipe_lint.support.credentials import redact
from recipe_lint.support.text import listing
from recipe_lint.vendors.interface import vendors

_KINDS = {"linux": "Linux", "container": "a container", "wsl": "WSL", "nixos": "NixOS"}
_TABLES = {"copy": "Copies, from the row's GPU to the column's", "collective": "Collectives"}
# Like names of up to three letters, these are also ordinary words, and go only from paths.
_COMMON_WORDS = ("root", "user", "host", "machine", "container", "docker", "ubuntu", "debian")


def render_text(diagnoses: Sequence[Diagnosis], colour: bool = False) -> str:
    paint = Painter(colour)
    libraries = _by_origin(_libraries(diagnoses), diagnoses[0].report.gpu_platform)
    blocks: list[Iterable[str]] = [_overview(diagnoses, paint, libraries)]
    for diagnosis, findings in _new_findings(diagnoses):
        blocks += [[paint(_heading(diagnosis), "bold")]] if diagnoses[1:] else []
        blocks += (finding_lines(finding, paint) for finding in findings)
        if told := [each.rule for each in diagnosis.report.findings if each not in findings]:
            blocks.append([paint(f"as above: {listing(told, len(told))}")])
        blocks += [*_pair_tables(diagnosis.machine.pairs), summary_lines(diagnosis.report, paint)]
    return paragraphs([*blocks, [paint(verdict(diagnoses), "bold")]])


def render_markdown(diagnoses: Sequence[Diagnosis]) -> str:
    """All that comes from the machine is in code blocks, where it stays text."""
    paint, anonymous = Painter(False), Anonymiser()

    def code(lines: Iterable[str]) -> str:
        text = anonymous("\n".join(lines))
        fence = fence_for(text, 3)
        return f"{fence}text\n{text}\n{fence}"

    blocks = [f"## recipe-lint doctor {VERSION}", code(_overview(diagnoses, paint, ()))]
    if findings := [each for _, new in _new_findings(diagnoses) for each in new]:
        blocks += ["### Findings", *(code(finding_lines(each, paint)) for each in findings)]
    headed = [([paint(_heading(each))] if diagnoses[1:] else [], each) for each in diagnoses]
    if tables := [head + t for head, each in headed for t in _pair_tables(each.machine.pairs)]:
        blocks += ["### Pairs of GPUs", *map(code, tables)]
    summaries = (code([*head, *summary_lines(each.report, paint)]) for head, each in headed)
    blocks += ["### What was checked", *summaries]
    if libraries := _libraries(diagnoses):
        lines = (paint(f"{name}: {path} ({via})") for name, path, via in libraries)
        blocks += ["<details><summary>Libraries and tools</summary>", code(lines), "</details>"]
    # A package's name may be in the verdict.
    sentence = re.sub(r"[^\w ,.:;'+-]", "?", anonymous(verdict(diagnoses)))
    return "\n\n".join([*blocks, f"**{sentence}**"]) + "\n"


def render_json(diagnoses: Sequence[Diagnosis]) -> str:
    reports = list(map(_as_json, diagnoses))
    return as_json({"schema": SCHEMA, "reports": reports, "verdict": verdict(diagnoses)})


def _as_json(diagnosis: Diagnosis) -> dict[str, Any]:
    machine, records = diagnosis.machine, diagnosis.machine.setup.records()
    return subject_as_json(diagnosis.report) | {
        "verdict": verdict([diagnosis]),
        "fault_in": diagnosis.places,
        "host": {
            "python": _plain(machine.python),
            "machine": _plain(machine.system) | _plain(records["machine"]),
            "variables": {name: redact(value) for name, value in machine.variables.items()},
            "driver": _plain(records["driver"]),
            "libraries": _plain(diagnosis.libraries),
            "pairs": _plain(machine.pairs),
        },
    }


def _heading(diagnosis: Diagnosis) -> str:
    return f"== {diagnosis.title} =="


def _new_findings(diagnoses: Sequence[Diagnosis]) -> Iterator[tuple[Diagnosis, list[Finding]]]:
    """What is wrong with the machine is in every report, and is shown only with the first."""
    seen: set[tuple[str, str]] = set()
    for each in diagnoses:
        yield each, [f for f in each.report.findings if (f.rule, f.message) not in seen]
        seen.update((finding.rule, finding.message) for finding in each.report.findings)


def _libraries(diagnoses: Sequence[Diagnosis]) -> list[Library]:
    found = (library for each in reversed(diagnoses) for library in each.libraries)
    return sorted({library[:2]: library for library in found}.values())


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(each) for name, each in value._asdict().items()}
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _overview(
    diagnoses: Sequence[Diagnosis], paint: Painter, libraries: Iterable[str]
) -> Iterator[str]:
    machines = [each.machine for each in diagnoses]
    python, system = machines[0].python, machines[0].system
    packages = dict.fromkeys(" ".join(pair) for each in diagnoses for pair in each.report.packages)
    variables = {name: value for each in machines for name, value in each.variables.items()}
    overviews = [each.overview() for each in {type(m.setup): m.setup for m in machines}.values()]
    of_vendors = {
        title: [line for each in overviews for line in each.get(title, ())]
        for title in ("Machine", "Driver", "GPUs")
    }
    sections = {
        "Python": [f"{python.path}, version {python.version} ({python.chosen_by})"],
        "Packages": [", ".join(packages) or "no GPU framework"],
        "Libraries": libraries,
        "Variables": [redact(f"{name}={value}") for name, value in variables.items()]
        or ["none that matters is set"],
        **of_vendors,
        "Machine": ["; ".join([_KINDS[system.kind], *of_vendors["Machine"]])],
    }
    for title, lines in sections.items():
        for number, line in enumerate(lines):
            yield paint(f"{'' if number else title:<11}", "bold") + paint(line)


def _by_origin(libraries: Sequence[Library], platform: str) -> Iterator[str]:
    """The environment's own are only counted; a relative path is one under its prefix."""
    foreign: dict[tuple[str, str], list[str]] = {}
    for name, path, via in libraries:
        if path.startswith("/"):
            foreign.setdefault((path.rpartition("/")[0], via), []).append(name)
    if own := len(libraries) - sum(map(len, foreign.values())):
        yield f"{own} of {platform}'s libraries and tools from the environment"
    for (folder, via), names in foreign.items():
        yield f"{listing(names, len(names))} from {folder} ({via})"


def _pair_tables(pairs: Sequence[Pair]) -> Iterator[list[str]]:
    gpus = sorted({index for pair in pairs for index in (pair.first, pair.second)})
    for operation, title in _TABLES.items() if pairs else ():
        cells = {(p.first, p.second): p.outcome for p in pairs if p.operation == operation}
        rows = [["", *(f"GPU {column}" for column in gpus)]]
        for row in gpus:
            outcomes = (cells.get((row, col), cells.get((col, row), "-")) for col in gpus)
            rows.append([f"GPU {row}", *outcomes])
        width = 2 + max(len(cell) for cells_of_row in rows for cell in cells_of_row)
        yield [f"{title}:", *("  " + "".join(c.ljust(width) for c in r).rstrip() for r in rows)]


class Anonymiser:
    """Takes the home folder, the user's name and the machine's name out of a text."""

    def __init__(self) -> None:
        homes = [os.environ.get("HOME", "")]
        users = [os.environ.get(name, "") for name in ("USER", "LOGNAME", "SUDO_USER")]
        with suppress(KeyError):  # A container's user may have no entry.
            account = pwd.getpwuid(os.getuid())
            homes.append(account.pw_dir)
            users.append(account.pw_name)
        homes = [spelled.rstrip("/") for h in homes if h for spelled in (h, os.path.realpath(h))]
        hosts = [socket.gethostname(), os.environ.get("HOSTNAME", "")]
        names = dict.fromkeys([*hosts, *(host.partition(".")[0] for host in hosts)], "<host>")
        names |= dict.fromkeys(users, "<user>")
        self._rules = [
            (re.compile(rf"(?<![\w/.-]){re.escape(home)}(?![\w-]|\.\w)"), "~")
            for home in sorted(filter(None, set(homes)), key=len, reverse=True)
        ]
        # These identify no one, and a report could not be read without them.
        known = {"gpu", "localhost", "python", "conda", *frameworks()}
        known |= {word.lower() for each in vendors() for word in (each.name, each.vendor)}
        self._rules += [
            (_pattern(name), names[name])
            for name in sorted(names, key=len, reverse=True)
            if name and name.lower() not in known
        ]

    def __call__(self, text: str) -> str:
        for pattern, replacement in self._rules:
            text = pattern.sub(replacement, text)
        return text


def _pattern(name: str) -> re.Pattern[str]:
    if len(name) <= 3 or name.lower() in _COMMON_WORDS:
        return re.compile(rf"(?<=/){re.escape(name)}(?![^\W_])")
    return re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.I)
