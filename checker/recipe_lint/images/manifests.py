"""What a `docker save` archive or an OCI layout says of its images: their layers and variables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import msgspec

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.images.tars import verified
from recipe_lint.support import limits
from recipe_lint.support.credentials import redact
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent

T = TypeVar("T")

_BLOB = re.compile(r"blobs/(\w+)/(\w+)")
_SECRET = re.compile(r"(?i)((?:token|secret|passw|key)\w{0,20}[= ])\S+")
_MOST_MANIFESTS = 256
_LONGEST_STEP = 100


class _Saved(msgspec.Struct, rename="pascal"):
    config: str
    layers: list[str] | None = None
    repo_tags: list[str] | None = None


class _Descriptor(msgspec.Struct):
    digest: str

    @property
    def path(self) -> str:
        return f"blobs/{self.digest.replace(':', '/')}"


class _Manifest(msgspec.Struct):
    """An image's, or an index of others."""

    manifests: list[_Descriptor] | None = None
    config: _Descriptor | None = None
    layers: list[_Descriptor] | None = None


class _Settings(msgspec.Struct, rename="pascal"):
    env: list[str] | None = None


class _Step(msgspec.Struct):
    created_by: str = ""
    empty_layer: bool = False


class _RootFs(msgspec.Struct):
    diff_ids: list[str] | None = None


class _Config(msgspec.Struct):
    os: str = ""
    architecture: str = ""
    config: _Settings | None = None
    history: list[_Step] | None = None
    rootfs: _RootFs | None = None


class Layer(NamedTuple):
    content: Extent
    digest: str | None
    # Such as "layer 3 (RUN pip install jax)".
    name: str


class Image(NamedTuple):
    # Its tag or its CPU, to tell it from the others in one file.
    name: str
    layers: Sequence[Layer]
    variables: Mapping[str, str]
    # By variable: the step of the build that has set it.
    set_by: Mapping[str, str]


def has_images(files: DiskTree) -> bool:
    head = files.content("/manifest.json")
    return bool(files.find("/oci-layout") or (head and b'"Layers"' in head.read(0, limits.MIB)))


def images_in(files: DiskTree) -> list[Image]:
    """Those for Linux. Docker's own list comes first, since its index also names absent images."""
    if files.find("/manifest.json") and (saved := _read(files, "manifest.json", list[_Saved])):
        listed = [(x.config, x.layers or [], (x.repo_tags or [""])[0]) for x in saved]
    else:
        listed = list(_in_index(files))
    found = (_image(files, *each) for each in listed[:_MOST_MANIFESTS])
    images = list(filter(None, found))
    if not images:
        raise CheckError("it holds no image for Linux")
    if len(images) > limits.IMAGES or listed[_MOST_MANIFESTS:]:
        raise CheckError(f"it holds more images than the limit of {limits.IMAGES}; save one")
    return images


def _in_index(files: DiskTree) -> Iterator[tuple[str, list[str], str]]:
    paths = ["index.json"]
    for path in paths:
        manifest = _read(files, path, _Manifest)
        if manifest.config:
            yield manifest.config.path, [each.path for each in manifest.layers or ()], ""
        # An index of several platforms may come with the files of only one.
        inner = (each.path for each in manifest.manifests or ())
        paths += (each for each in inner if each not in paths and files.find(f"/{each}"))
        if len(paths) > _MOST_MANIFESTS:
            raise CheckError(f"it has more manifests than the limit of {_MOST_MANIFESTS}")


def _image(files: DiskTree, config_path: str, paths: list[str], tag: str) -> Image | None:
    config = _read(files, config_path, _Config)
    if config.os != "linux":
        return None  # For Windows, or an attestation.
    if len(paths) > limits.LAYERS:
        raise CheckError(f"it has more layers than the limit of {limits.LAYERS}")
    history = config.history or []
    steps = [_in_words(each) for each in history if not each.empty_layer]
    plain = (config.rootfs.diff_ids if config.rootfs else None) or []
    layers = []
    for index, path in enumerate(paths):
        content = _content(files, path)
        step = steps[index] if len(steps) == len(paths) else ""
        # Docker's older format names no layer by its digest, but the configuration has that of each
        # plain one.
        is_plain = content.read(257, 5) == b"ustar" and index < len(plain)
        digest = _digest_in(path) or (plain[index] if is_plain else None)
        layers.append(Layer(content, digest, f"layer {index + 1}" + f" ({step})" * bool(step)))
    settings = (each.partition("=") for each in (config.config and config.config.env) or ())
    variables = {name: value for name, _, value in settings}
    setting = (step for step in map(_in_words, history) if step.startswith("ENV "))
    set_by = {name: step for step in setting for name in re.findall(r" (\w+)=", step)}
    return Image(tag or config.architecture, layers, variables, set_by)


def _in_words(step: _Step) -> str:
    """As the Dockerfile has it. The build's arguments, which stand before it, may be secret."""
    _, shell, command = step.created_by[: limits.PATH_BYTES].rpartition("/bin/sh -c ")
    is_run = shell and not command.startswith("#(nop)")
    words = (["RUN"] if is_run else []) + command.removesuffix("# buildkit").split()
    text = _SECRET.sub(r"\1***", redact(" ".join(word for word in words if word != "#(nop)")))
    return text if len(text) <= _LONGEST_STEP else f"{text[: _LONGEST_STEP - 3]}..."


def _digest_in(path: str) -> str | None:
    return f"{match[1]}:{match[2]}" if (match := _BLOB.fullmatch(path)) else None


def _content(files: DiskTree, path: str) -> Extent:
    if not (content := files.content(f"/{path}")):
        raise CheckError(f"the image is incomplete: it lacks {path[:200]}")
    return content


def _read(files: DiskTree, path: str, kind: type[T]) -> T:
    content = _content(files, path)
    if content.size > limits.TEXT_BYTES:
        raise CheckError(f"{path} is larger than the limit of {limits.TEXT_BYTES} bytes")
    try:
        return msgspec.json.decode(b"".join(verified(content, _digest_in(path), path)), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CheckError(f"{path} is damaged: {error}") from None
