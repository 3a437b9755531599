"""The machine, as plain records."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

# Codes from cuda.h that change which rule speaks.
STUB_LIBRARY = 34
NO_DEVICE = 100


class Interpreter(NamedTuple):
    # The path that it is started by, and why it was the one.
    path: str
    chosen_by: str
    version: str
    # The program behind any shim or wrapper, and the folder of the libc that it runs on.
    executable: str
    libc_folder: str | None
    prefix: str
    # The folders that it imports from, in order.
    folders: tuple[str, ...]
    # Where `import jax` and `import jaxlib` would lead.
    modules: Mapping[str, str]


class Machine(NamedTuple):
    """What /dev, /proc and /sys say."""

    kind: Literal["linux", "container", "wsl", "nixos"]
    # The version of NVIDIA's kernel module, if it is loaded.
    module: str | None
    kernel_modules: frozenset[str]
    # The GPU's device nodes, each with whether this user may open it.
    nodes: Mapping[str, bool]
    # The addresses of NVIDIA's GPUs on the PCI bus; None if the bus cannot be read.
    cards: tuple[str, ...] | None
    suspends: int
    has_iommu: bool

    @property
    def has_gpu_node(self) -> bool:
        return any(node == "/dev/dxg" or node[-1].isdigit() for node in self.nodes)


class Call(NamedTuple):
    """How a call into the driver ended."""

    # Its CUresult; None if it did not return.
    status: int | None
    # Then: "hung, and was killed at the time limit", or the like.
    ending: str = ""


class Gpu(NamedTuple):
    name: str
    # 90 for sm_90; 0 if the driver does not say.
    arch: int
    # None where no context was tried.
    context: Call | None


class Driver(NamedTuple):
    # The file that the loader takes, and what put its folder on the search path.
    path: str | None = None
    via: str = ""
    # Copies that the search would have reached later, and copies that it does not reach.
    others: tuple[str, ...] = ()
    unreached: tuple[str, ...] = ()
    # From the library's file name, such as 550.54.14.
    version: str | None = None
    # The newest CUDA that it supports, as (major, minor).
    cuda: tuple[int, int] | None = None
    # None if the library could not be opened, and then `error` says why.
    init: Call | None = None
    error: str = ""
    gpus: tuple[Gpu, ...] = ()
    # CUDA_VISIBLE_DEVICES left no GPU, so `init` and `gpus` are what the driver says without it.
    hidden: bool = False
    # How many GPUs there are without that variable.
    total: int = 0

    @property
    def is_stub(self) -> bool:
        return self.init is not None and self.init.status == STUB_LIBRARY

    @property
    def finds_nothing(self) -> bool:
        return self.init is not None and self.init.status in (0, NO_DEVICE) and not self.gpus


class Pair(NamedTuple):
    """A copy from one GPU to another, or a collective over the two."""

    operation: str
    first: int
    second: int
    outcome: Literal["ok", "zeros", "wrong", "hang", "crash", "error", "not tried"]
    error: str = ""
    # The link between the two is at fault, and neither one GPU nor a library.
    blames_link: bool = False


class Harm(NamedTuple):
    """A step that fails with one of the user's variables, and does not without it."""

    variable: str
    summary: str
    evidence: tuple[str, ...]


class Host(NamedTuple):
    python: Interpreter
    machine: Machine
    # Those of the user's variables that bear on JAX and the GPU.
    variables: Mapping[str, str]
    driver: Driver
    pairs: tuple[Pair, ...] = ()
    harms: tuple[Harm, ...] = ()
