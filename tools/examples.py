"""`python -m tools.examples [PAGE...]` runs the manual's examples, and writes their output again.

In a `console` block, a line that starts with `$ ` is a command. A page's commands run in order in
one scratch folder, which has docs/examples/ and the published packages that the page names. Only
the output of recipe-lint is kept, since that of an installer differs from machine to machine.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fixtures import published

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"(?ms)(?<=^```console\n).*?(?=^```$)")
_BROKEN_JAXLIB = "jaxlib-without-libcusolver-dev"


def pages() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def with_output(text: str, folder: Path) -> str:
    """The page, with what its commands print today."""
    shutil.copytree(ROOT / "docs/examples", folder / "docs/examples")
    for name in filter(text.__contains__, published.CORPUS):
        (folder / name).symlink_to(published.archive(name))
    if _BROKEN_JAXLIB in text:
        copy = published.editable(published.archive(published.BENCHMARK), folder / _BROKEN_JAXLIB)
        copy.drop("libcusolver-dev").extracted()

    def run_block(block: re.Match[str]) -> str:
        commands = re.findall(r"(?m)^\$ (.*)", block[0])
        return "".join(f"$ {command}\n{_run(command, folder)}" for command in commands)

    return BLOCK.sub(run_block, text)


def _run(command: str, folder: Path) -> str:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "COLUMNS": "100", "JAX_PLATFORMS": "cuda"}
    done = subprocess.run(
        ["bash", "-c", f"exec 2>&1; {command}"],
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        text=True,
    )
    if command.startswith("recipe-lint "):
        return done.stdout.replace(f"{folder}/", "")
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}")
    return ""


if __name__ == "__main__":
    for page in [Path(name) for name in sys.argv[1:]] or pages():
        with tempfile.TemporaryDirectory() as scratch:
            page.write_text(with_output(page.read_text(), Path(scratch).resolve()))
