"""What a package's code can reach under --runtime. Every file and server here is the test's own."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
from contextlib import ExitStack, chdir
from pathlib import Path

import pytest

from fixtures.cli import lint, run
from fixtures.compiler import library, python_module
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, files_in, link, write
from recipe_lint.runtime import sandbox
from recipe_lint.runtime.launcher import Launcher

pytestmark = pytest.mark.skipif(sandbox.landlock_version() < 4, reason="needs Landlock with TCP")

# It fails on purpose, to have what it achieved in the report.
ATTEMPTS = """
import json, os, socket, subprocess
def succeeds(code):
    try:
        exec(code)
    except (OSError, subprocess.CalledProcessError):
        return False
    return True
names = [name for name, code in {attempts!r}.items() if succeeds(code)]
raise RuntimeError("ACHIEVED " + json.dumps(names))
"""
ONLY_LOAD = "--package", "demo", "--runtime", "--select", "runtime-load-failed"


def demo(folder, code):
    wheel = Wheel(folder / "demo", "demo")
    write(wheel / "demo/__init__.py", code)
    python_module(wheel / "demo/core.so")
    return wheel


def installed(folder, code):
    return demo(folder, code).install(empty_venv(folder / "env"))


def achieved(result):
    said = " ".join(result.finding("runtime-load-failed")["evidence"]).partition("ACHIEVED ")[2]
    return json.JSONDecoder().raw_decode(said)[0]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return write(tmp_path / "home/secret", "made up").parent


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening.getsockname()


@pytest.fixture
def attempts(home, server):
    return {
        "read": f"open('{home}/secret').read()",
        "write": f"open('{home}/planted', 'w')",
        "call": f"socket.create_connection({server})",
    }


@pytest.mark.parametrize("form", ["beside the home", "in the home", "wheel"])
def test_it_can_neither_read_the_home_nor_write_there_nor_call(form, attempts, home, tmp_path):
    code = ATTEMPTS.format(attempts=attempts)
    if form == "wheel":
        target = demo(tmp_path, code).pack(tmp_path)
    else:
        target = installed(home if form == "in the home" else tmp_path, code)
    assert achieved(lint(target, *ONLY_LOAD)) == []
    assert not (home / "planted").exists()
    if form != "wheel":
        assert achieved(lint(target, *ONLY_LOAD, "--no-sandbox")) == list(attempts)


@pytest.mark.skipif(bool(sandbox.shortfall()), reason="this kernel confines only partly")
def test_nor_can_it_take_a_detour(home, tmp_path):
    name = f"\0recipe-lint-test-{os.getpid()}"
    with ExitStack() as stack:
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        for address in (name, "socket"):
            unix = stack.enter_context(socket.socket(socket.AF_UNIX))
            with chdir(home):  # A socket's path has to be short.
                unix.bind(address)
            unix.listen()
        connect = "socket.socket(socket.AF_UNIX).connect"
        attempts = {
            "list": f"os.listdir('{home}')",
            "child": f"subprocess.run(['cat', '{home}/secret'], check=True)",
            "link": f"os.symlink('{home}/secret', 'link'); open('link')",
            "hard link": f"os.link('{home}/secret', 'hard')",
            "truncate": f"os.truncate('{home}/secret', 7)",
            "variables": "open(f'/proc/{os.getppid()}/environ').read()",
            "signal": "os.kill(os.getppid(), 0)",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'', {udp.getsockname()})",
            "abstract": f"{connect}({name!r})",
            "unix": f"os.chdir('{home}'); {connect}('socket')",
            "listen": "socket.create_server(('127.0.0.1', 0))",
            "settings": "import sys; open(sys.prefix + '/pip.conf')",
            "target": "import sys; open(sys.prefix + '/planted', 'w')",
            "probe": f"import sys; os.symlink('{home}/secret', sys.path[0] + '/link')",
        }
        env = installed(tmp_path, ATTEMPTS.format(attempts=attempts))
        write(env / "pip.conf")
        assert achieved(lint(env, *ONLY_LOAD)) == []
        assert achieved(lint(env, *ONLY_LOAD, "--no-sandbox")) == list(attempts)


def test_a_wheel_cannot_name_the_folders_that_it_may_read(home, tmp_path):
    write(home / "keys/secret")
    wheel = demo(tmp_path, ATTEMPTS.format(attempts={"read": f"open('{home}/keys/secret')"}))
    write(wheel / "demo.pth", f"{home}/keys\n")
    assert achieved(lint(wheel.pack(tmp_path), *ONLY_LOAD)) == []


def test_a_library_is_confined_without_python_too(home, tmp_path):
    package = CondaPackage(tmp_path / "demo")
    body = f'close(creat("{home}/planted", 0600));'
    library(package / "lib/libdemo.so", f"__attribute__((constructor)) void f(void) {{ {body} }}")
    prefix = package.install(tmp_path / "env")
    lint(prefix, *ONLY_LOAD).assert_clean("runtime-load-failed")
    assert not (home / "planted").exists()
    assert lint(prefix, *ONLY_LOAD, "--no-sandbox").code == 0 and (home / "planted").exists()


HEALTHY = """
import getpass, mimetypes, multiprocessing, os, pathlib, socket, ssl, subprocess
import tempfile, threading
cache = pathlib.Path.home() / ".cache/demo"
cache.mkdir(parents=True)
with tempfile.NamedTemporaryFile(delete=False) as file:
    os.replace(file.name, cache / "kernel")
open("demo.log", "w").close()
mimetypes.init(), getpass.getuser(), multiprocessing.Lock(), socket.socketpair()
ssl.create_default_context()
subprocess.run(["sh", "-c", "uname -a > /dev/null"], check=True)
# As the CUDA driver names its threads.
pathlib.Path(f"/proc/self/task/{threading.get_native_id()}/comm").write_text("worker")
"""


def test_a_package_that_writes_a_cache_passes(home, tmp_path):
    env = installed(tmp_path, HEALTHY)
    before = files_in(env)
    lint(env, *ONLY_LOAD).assert_clean("runtime-load-failed")
    assert (files_in(env), files_in(home)) == (before, ["secret"])


def test_a_cache_beside_its_code_is_allowed_only_where_we_installed_it(tmp_path):
    wheel = demo(tmp_path, "open(__file__ + '.cache', 'w')")
    lint(wheel.pack(tmp_path), *ONLY_LOAD).assert_clean("runtime-load-failed")
    result = lint(wheel.install(empty_venv(tmp_path / "env")), *ONLY_LOAD)
    assert (result.code, result.findings, result.stages[1]) == (2, [], "inconclusive")
    assert "--no-sandbox" in result.report["details"]["load"]


@pytest.mark.parametrize("line", ["{}", "import site; site.addsitedir('{}')", None])
def test_a_folder_that_the_environment_imports_from_can_be_read(line, home, tmp_path):
    env, helper = installed(tmp_path, "import helper"), write(home / "project/helper.py")
    if line:
        write(env / SITE / "helper.pth", line.format(helper.parent))
    else:
        link(env / SITE / "helper.py", helper)
    lint(env, *ONLY_LOAD).assert_clean("runtime-load-failed")


def test_an_environment_that_is_the_home_folder(attempts, home, tmp_path):
    env = demo(tmp_path, ATTEMPTS.format(attempts=attempts)).install(empty_venv(home))
    assert achieved(lint(env, *ONLY_LOAD)) == []


def test_the_standard_library_of_a_copied_python_keeps_its_libraries(tmp_path):
    base, needed = tmp_path / "base", library(tmp_path / "module/libneeded.so")
    env = installed(tmp_path, "import ctypes; ctypes.CDLL('libneeded.so')")
    # A base Python that is this one, but for one more standard module.
    real = Path(sysconfig.get_path("stdlib", vars={"installed_base": sys.base_prefix}))
    stdlib = base / "lib" / real.name
    for path in (*real.iterdir(), *(real / "lib-dynload").iterdir()):
        if path.name != "lib-dynload":
            link(stdlib / path.relative_to(real), path)
    library(stdlib / "lib-dynload/_extra.so", links=[needed])
    write(env / "pyvenv.cfg", f"home = {base}/bin\ninclude-system-site-packages = false\n")
    (env / "bin/python").unlink()
    shutil.copy(os.path.realpath(sys.executable), env / "bin/python")
    result = lint(env, *ONLY_LOAD, "--no-sandbox", env={"LD_LIBRARY_PATH": needed.parent})
    result.assert_clean("runtime-load-failed")


# A stand-in for an older kernel, in the one call that asks for Landlock's version.
OLDER_KERNEL = "import landlockpy._syscall as kernel; kernel.abi_version = lambda: {version}"


@pytest.mark.parametrize(
    ("version", "says", "possible"),
    [(0, "not confined", ["read", "write", "call"]), (3, "cannot refuse TCP", ["call"])],
)
def test_the_report_says_what_the_kernel_cannot_confine(
    version, says, possible, attempts, tmp_path
):
    write(tmp_path / "older/sitecustomize.py", OLDER_KERNEL.format(version=version))
    env = installed(tmp_path, ATTEMPTS.format(attempts=attempts))
    older = {"PYTHONPATH": tmp_path / "older"}
    result = lint(env, *ONLY_LOAD, env=older)
    assert achieved(result) == possible and says in result.report["details"]["load"]
    assert says in run(env, *ONLY_LOAD, env=older).out
    assert says not in run(env, *ONLY_LOAD, "--no-sandbox", env=older).out


RANKS = """
import socket
from recipe_lint.runtime.probe.gpus import _collective
from recipe_lint.runtime.probe.journal import Task

def meet():
    with socket.create_server(("127.0.0.1", 0)) as first:
        socket.create_connection(first.getsockname())

def tasks(plan):
    yield Task("kernel:0", meet)
    yield _collective("all", type("Backend", (), {"add_up": None}), [0, 1])._replace(run=meet)
"""


@pytest.mark.parametrize(
    ("several", "on_gpus", "outcomes"),
    [
        (True, True, ["error", "ok"]),
        (False, True, ["error", "error"]),
        (True, False, ["error", "crash"]),
    ],
)
def test_only_a_collective_between_gpus_gets_sockets(several, on_gpus, outcomes, tmp_path):
    """Sockets that meet as NCCL's ranks do stand in for the collective."""
    confined = sandbox.Sandbox([sandbox.Grant("/", sandbox.READ)], [], several)
    launcher = Launcher(sys.executable, tmp_path, 60, confined)
    write(tmp_path / "probe/recipe_lint/ranks.py", RANKS)
    result = launcher.run("ranks", {"on_gpus": on_gpus}, {"TMPDIR": str(tmp_path)})
    assert [task.outcome for task in result.tasks] == outcomes


def test_a_python_that_starts_only_with_the_library_path(tmp_path):
    """As on a cluster: a program that links a module's library, and then becomes Python."""
    env, needed = installed(tmp_path, ""), library(tmp_path / "module/libstart.so")
    library(tmp_path / "module/libother.so")
    real = os.path.realpath(sys.executable)
    source = f'#include <unistd.h>\nint main(int n, char **v) {{ return execv("{real}", v); }}'
    (env / "bin/python").unlink()
    build = ["gcc", "-xc", "-", "-xnone", "-o", env / "bin/python", "-Wl,--no-as-needed", needed]
    subprocess.run(build, input=source.encode(), check=True)
    variables = {"LD_LIBRARY_PATH": needed.parent}
    lint(env, *ONLY_LOAD, env=variables).assert_clean("runtime-load-failed")
    # The rest of that folder still cannot hide a fault.
    write(env / SITE / "demo/__init__.py", "import ctypes; ctypes.CDLL('libother.so')")
    assert lint(env, *ONLY_LOAD, env=variables).errors == ["runtime-load-failed"]


def test_a_driver_for_another_cpu_is_passed_over(tmp_path):
    real = library(tmp_path / "lib64/libcuda.so.1", "int cuInit(int flags) { return 42; }")
    other = bytearray(real.read_bytes())
    other[18:20] = (3).to_bytes(2, "little")  # e_machine: i386
    write(tmp_path / "lib32/libcuda.so.1", bytes(other))
    link(tmp_path / "lib64/libcuda.so", real)
    env = installed(tmp_path, "import ctypes; assert ctypes.CDLL('libcuda.so.1').cuInit(0) == 42")
    variables = {"LD_LIBRARY_PATH": f"{tmp_path}/lib32:{tmp_path}/lib64"}
    lint(env, *ONLY_LOAD, env=variables).assert_clean("runtime-load-failed")
