"""Hashes, waits, certificates and logins, for both HTTP clients, on the loopback address."""

import base64
import hashlib
import json
import os
import socket
import ssl
import subprocess
import time
from pathlib import Path

import pytest
import rattler

from fixtures.channel import ChannelServer, write_channel
from fixtures.cli import COMMAND, lint
from fixtures.compiler import library
from fixtures.faulty import with_error
from fixtures.packages import CondaPackage, write
from fixtures.programs import need
from fixtures.surroundings import is_running

pytestmark = pytest.mark.usefixtures("no_user_settings")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A channel with a healthy `demo`, and outside it that archive and a faulty one."""
    folder = tmp_path_factory.mktemp("served")
    healthy = CondaPackage(folder / "healthy")
    library(healthy / "lib/libdemo.so")
    write_channel(folder / "root/main", [healthy])
    healthy.conda(folder / "root")
    with_error(CondaPackage(folder / "faulty", version="2.0")).conda(folder / "root")
    return folder / "root"


@pytest.fixture
def server(served):
    with ChannelServer(served) as server:
        yield server


@pytest.fixture
def digest(served):
    return hashlib.sha256((served / "demo-1.0-h0_0.conda").read_bytes()).hexdigest()


@pytest.fixture
def silent():
    """The URL of a server that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", listener


def test_a_cached_hash_does_not_stand_in_for_another_url(server, digest):
    assert lint(f"{server.url}/demo-1.0-h0_0.conda#sha256={digest}").code == 0
    for options in ([], ["--quick"]):
        result = lint(f"{server.url}/demo-2.0-h0_0.conda#sha256={digest}", *options)
        assert result.code == 2 and digest in result.err


@pytest.mark.parametrize("fragment", ["sha256=" + "0" * 63, "sha256=", "sha512=" + "0" * 128])
def test_a_hash_that_cannot_be_verified_is_refused(server, fragment):
    result = lint(f"{server.url}/demo-1.0-h0_0.conda#{fragment}")
    assert result.code == 2 and "cannot be verified" in result.err


@pytest.mark.parametrize(
    ("seconds", "code", "words"), [(1, 0, "trying again in 1 s"), (3600, 2, "try again later")]
)
def test_a_wait_that_the_server_asks_for(server, seconds, code, words):
    server.faults, server.retry_after = {".conda": [429]}, seconds
    result = lint(f"{server.url}/demo-1.0-h0_0.conda")
    assert result.code == code and words in result.err


def test_an_index_server_that_asks_for_an_hour(server):
    server.faults, server.retry_after = {"/main/": [429] * 99}, 3600
    result = lint(f"{server.url}/main::demo", env={"CONDA_REMOTE_READ_TIMEOUT_SECS": 1})
    assert result.code == 2 and "recipe-lint: error" in result.err


@pytest.mark.parametrize("ending", ["/demo.conda", "/main::demo"])
def test_a_server_that_never_answers(silent, ending):
    result = lint(silent[0] + ending, env={"CONDA_REMOTE_READ_TIMEOUT_SECS": 1})
    note, error = result.err.splitlines()
    assert result.code == 2 and "no answer" in note and "error" in error


def test_the_solver_ends_when_the_checker_is_killed(silent, tmp_path):
    url, listener = silent
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*COMMAND, f"{url}/main::demo"], env=variables) as checker:
        connection, _ = listener.accept()
        (worker,) = Path(f"/proc/{checker.pid}/task/{checker.pid}/children").read_text().split()
        checker.kill()
    deadline = time.monotonic() + 20
    while is_running(worker) and time.monotonic() < deadline:
        time.sleep(0.02)
    connection.close()
    assert not is_running(worker)


@pytest.fixture(scope="module")
def secure(served, tmp_path_factory):
    """The channel's spec over TLS, the certificate of the authority that signed, and the server."""
    folder = tmp_path_factory.mktemp("certificates")
    new = f"{need('openssl')} req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for rest in (
        "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=server -keyout key -out pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {rest}".split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "pem", folder / "key")
    server = ChannelServer(served)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        yield f"{server.url.replace('http', 'https')}/main::demo", folder / "ca.pem", server


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CONDA_SSL_VERIFY"])
def test_both_clients_trust_the_authority_in_a_variable(secure, name):
    lint(secure[0], env={name: secure[1]}).assert_clean("library-missing")


@pytest.mark.parametrize("file", [".condarc", "condarc.d/site.yaml"])
def test_ssl_verify_in_condas_root(secure, tmp_path, file):
    conda = write(tmp_path / "miniforge/bin/conda", executable=True)
    write(tmp_path / "miniforge" / file, f"ssl_verify: {secure[1]}\n")
    lint(secure[0], env={"CONDA_EXE": conda}).assert_clean("library-missing")


def test_logins_are_sent_where_certificates_are_not_verified(secure):
    if not hasattr(rattler.Client, "from_config"):
        pytest.skip("this py-rattler always verifies certificates")
    spec, _, server = secure
    server.requests.clear()
    private = spec.replace("://", "://me:word@").replace("/main", "/t/token/main")
    lint(private, env={"CONDA_SSL_VERIFY": "false"}).assert_clean("library-missing")
    sent = {(each.authorization, each.path[:9]) for each in server.requests}
    assert sent == {(f"Basic {base64.b64encode(b'me:word').decode()}", "/t/token/")}


def test_an_unknown_authority_is_refused(secure):
    result = lint(secure[0].replace("main::demo", "demo-1.0-h0_0.conda"))
    assert result.code == 2 and "certificate verify failed" in result.err


@pytest.mark.parametrize(
    ("login", "header"),
    [
        ({"BearerToken": "secret"}, "Bearer secret"),
        (
            {"BasicHTTP": {"username": "user", "password": "secret"}},
            f"Basic {base64.b64encode(b'user:secret').decode()}",
        ),
        ({"CondaToken": "secret"}, None),
    ],
)
def test_both_clients_send_rattlers_stored_login(server, tmp_path, login, header):
    logins = write(tmp_path / "logins.json", json.dumps({"127.0.0.1": login}))
    result = lint(f"{server.url}/main::demo", "-v", env={"RATTLER_AUTH_FILE": logins})
    assert result.code == 0 and "secret" not in result.out + result.err
    assert {Path(each.path).suffix for each in server.requests} >= {".json", ".conda"}
    sent = {(each.authorization, each.path.startswith("/t/secret/")) for each in server.requests}
    assert sent == {(header, header is None)}


def test_a_login_for_another_host_is_not_sent(server, tmp_path):
    write(tmp_path / ".rattler/credentials.json", '{"*.example.org": {"BearerToken": "secret"}}')
    assert lint(f"{server.url}/demo-1.0-h0_0.conda").code == 0
    assert [each.authorization for each in server.requests] == [None]
