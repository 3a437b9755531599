"""`host-no-driver` and `host-driver-broken`, on a machine with AMD's GPUs."""

from recipe_lint.checks.base import Context, Examined, Results, check
from recipe_lint.checks.machine import for_other_vendor
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import listing
from recipe_lint.vendors.amd.setup import KFD, AmdSetup

_UNDER_WSL = CannotTell("under WSL, ROCm reaches a GPU through Windows, which is not examined")


def _setup(context: Context) -> AmdSetup:
    assert context.host and isinstance(context.host.setup, AmdSetup)
    return context.host.setup


def _state(setup: AmdSetup) -> tuple[str, ...]:
    kernel = setup.kernel
    return (
        f"the kernel module amdgpu is {'loaded' if kernel.kernel_modules else 'not loaded'}",
        f"GPUs that it computes on: {', '.join(gpu.name for gpu in setup.known) or 'none'}",
        f"device nodes: {', '.join(kernel.nodes) or 'none'}",
    )


@check("kfd-present", "machine")
def kfd_present(context: Context) -> Results:
    assert context.host
    setup, kind = _setup(context), context.host.system.kind
    has_kfd = KFD in setup.kernel.nodes
    if hit := for_other_vendor(context):
        yield hit
    elif kind == "wsl":
        yield _UNDER_WSL
    elif has_kfd and setup.reachable:
        yield Examined(1, "machine")
    elif kind == "container":
        absent = [KFD] * (not has_kfd) + ["/dev/dri"] * (not setup.reachable)
        yield Hit({"nodes": " or ".join(absent)}, None, _state(setup), "container")
    else:
        case = "no-card" if setup.kernel.cards == () else "no-device" if has_kfd else "default"
        yield Hit({}, None, _state(setup), case)


@check("kfd-usable", "machine")
def kfd_usable(context: Context) -> Results:
    setup = _setup(context)
    nodes = setup.kernel.nodes
    if KFD not in nodes:
        yield CannotTell(f"there is no {KFD} to open")
        return
    yield Examined(len(nodes), "device node")
    # A scheduler closes the nodes of the GPUs that a job was not given.
    has_gpu = any(nodes[gpu.node] for gpu in setup.reachable)
    closed = [node for node, may_open in nodes.items() if not may_open]
    if closed and not (nodes[KFD] and has_gpu):
        by_mode = [node for node in closed if node not in setup.kernel.withheld]
        case = "permission" if by_mode else "withheld"
        yield Hit({"nodes": listing(by_mode or closed)}, None, _state(setup), case)
