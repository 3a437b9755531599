"""The cost of an image, against the bare decompression of its layers.

python -m benchmarks.images
"""

import subprocess
import tempfile
from pathlib import Path

from benchmarks.timing import compare
from fixtures import debian_jax
from fixtures.cli import COMMAND
from fixtures.images import Image

_TOOLS = {"gzip": ["gzip", "-1"], "zstd": ["zstd", "-q"]}


def layout_of(layers: list[Path], folder: Path, compression: str) -> Path:
    image = Image()
    for layer in layers:
        image.run(f"install {layer.stem}", layer)
    return image.layout(folder, compression)


def main(scratch: Path) -> None:
    folders = debian_jax.folders(scratch)
    plain = [debian_jax.debian(), *(debian_jax.tar_file(folders[x]) for x in ("jax", "wheels"))]
    print(f"Debian with jax[cuda12]: {sum(x.stat().st_size for x in plain) / 1e9:.1f} GB")
    commands = {"sha256sum": ["sha256sum", *plain]}
    compare(commands | {"recipe-lint": [*COMMAND, layout_of(plain, scratch / "plain", "")]}, 1)
    for name, tool in _TOOLS.items():
        packed = [scratch / f"{layer.stem}.{name}" for layer in plain]
        for layer, path in zip(plain, packed, strict=True):
            with path.open("wb") as file:
                subprocess.run([*tool, "-c", layer], stdout=file, check=True)
        commands = {f"{name} -t": [tool[0], "-q", "-t", *packed]}
        compare(commands | {"recipe-lint": [*COMMAND, layout_of(packed, scratch / name, name)]}, 1)
    growth = {}
    for count in (40, 400):
        image = Image().run("install Debian", debian_jax.debian())
        for number in range(count):
            files = {f"opt/{number}/{each}": bytes(4096) for each in range(200)}
            image.run(f"step {number}", files | {f"opt/.wh.{number - 2}": b""})
        image.run("install jax", plain[1])
        layout = image.layout(scratch / str(count))
        growth[f"{count} more layers"] = [*COMMAND, layout, "--select", "binary-corrupt"]
    compare(growth, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
