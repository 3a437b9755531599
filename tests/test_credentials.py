"""Made-up credentials in every supported place reach their server, and nothing else."""

import base64
import json
import os
import re
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest

from fixtures.channel import ChannelServer, write_channel, write_index
from fixtures.cli import lint, run
from fixtures.packages import CondaPackage, link, write
from fixtures.widgets import calling, defining, provider, provider_wheel, user, user_wheel
from recipe_lint.support.compression import zstd
from recipe_lint.support.credentials import redact, redact_url

pytestmark = pytest.mark.usefixtures("no_user_settings")

# Each secret is `s3cret-PLACE`, and opens only the folder PLACE on the server.
CONDA_PLACES = {"login", "token", "alias", "variable", "mirror", "stored", "proxy"}
PIP_PLACES = {"pipfile", "pipvariable", "piptoken", "netrc"}
FORMATS = ("text", "json", "sarif", "junit", "markdown", "github")


def secrets_in(content: bytes) -> set[str]:
    """As they are, in a Basic header, and in our compressed cache files."""
    texts = [content]
    for encoded in re.findall(rb"Basic ([\w+/=]+)", content):
        texts.append(base64.b64decode(encoded + b"=="))
    with suppress(zstd.ZstdError):
        texts.append(zstd.decompress(content[32:]))
    return {name.decode() for text in texts for name in re.findall(rb"s3cret-([a-z]+)", text)}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    widget = provider(folder, "widget", "1.0", defining("old"))
    demo = user(CondaPackage(folder / "demo"), calling("old"), "widget <2")
    write_channel(folder / "all", [widget, demo])
    write_index(folder / "all", [provider_wheel(folder / "wheels", "1.0", defining("old"))])
    for place in (*CONDA_PLACES, *PIP_PLACES, "query"):
        link(folder / "served" / place, folder / "all")
    return folder / "served"


class Watcher:
    """Looks at the disk during each request too, so that it sees files that are removed later."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.used, self.leaks = set(), set()
        server.admits = self._admits

    def _admits(self, request):
        self.search()
        place = re.search(r"(?:/t/[^/]+)?/(\w+)/", request.path.removeprefix("http://"))[1]
        self.used |= (sent := secrets_in(f"{request.path} {request.headers}".encode()))
        return place in sent

    def search(self):
        for parent, folders, names in os.walk(self.folder):
            folders[:] = {*folders} - {"pip", "setuptools"}  # Their code, in a new environment.
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not path.is_symlink() and secrets_in(bytes(path) + path.read_bytes()):
                        self.leaks.add(path)

    def url(self, place):
        if place.endswith("token"):
            return f"{self.server.url}/t/s3cret-{place}/{place}"
        return self.server.url.replace("://", f"://me:s3cret-{place}@") + f"/{place}"

    def run(self, *words, **variables):
        variables |= {"TMPDIR": self.folder / "tmp", "RECIPE_LINT_CACHE": self.folder / "cache"}
        if words[0] not in ("graph", "diff", "audit"):
            words += tuple(f"--also={name}={self.folder}/report.{name}" for name in FORMATS)
        result = run(*words, "-v", env=variables)
        self.search()
        assert not self.leaks and "s3cret" not in result.out + result.err, (self.leaks, result)
        return result


@pytest.fixture
def watcher(served, tmp_path):
    (tmp_path / "watched/tmp").mkdir(parents=True)
    with ChannelServer(served) as server:
        yield Watcher(server, tmp_path / "watched")


@pytest.fixture
def conda_settings(watcher, tmp_path, monkeypatch):
    """Channels whose logins are in conda's, pixi's and rattler's files. Returns their names."""
    url, port = watcher.url, watcher.server.server_port
    alias = url("alias").removesuffix("/alias")
    write(tmp_path / ".condarc", f"channel_alias: {alias}\n")
    mirrored = f"{watcher.server.url}/public"
    write(tmp_path / ".pixi/config.toml", f'[mirrors]\n"{mirrored}" = ["{url("mirror")}"]\n')
    logins = {"localhost": {"BearerToken": "s3cret-stored"}}
    write(tmp_path / ".rattler/credentials.json", json.dumps(logins))
    # The server is the proxy as well, so this name is never looked up.
    monkeypatch.setenv("http_proxy", url("proxy").removesuffix("/proxy"))
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    channels = {"alias": "alias", "mirror": mirrored, "stored": f"http://localhost:{port}/stored"}
    channels["proxy"] = "http://channel.invalid/proxy"
    return channels | {place: url(place) for place in ("login", "token", "variable")}


@pytest.mark.parametrize("flag", ["--solve", "--deep", "--runtime"])
def test_dependencies_from_private_channels(flag, watcher, conda_settings, served):
    demo = served / "login/linux-64/demo-1.0-h0_0.conda"
    channels = ",".join(conda_settings.values())
    assert watcher.run(demo, flag, CONDA_CHANNELS=channels).code == 0
    assert watcher.used == CONDA_PLACES


def test_targets_in_private_channels(watcher, conda_settings):
    file = "linux-64/demo-1.0-h0_0.conda"
    urls = [f"{watcher.url(place)}/{file}" for place in ("login", "token")]
    urls += (f"{watcher.server.url}/query/{file}?{key}s3cret-query" for key in ("", "key="))
    specs = [f"{channel}::demo" for channel in conda_settings.values()]
    assert watcher.run(*urls, *specs).code == 0
    assert watcher.used == {*CONDA_PLACES, "query"}


@pytest.mark.parametrize(
    "words",
    [
        ("graph", "{login}::demo", "--solve", "-c", "{token}"),
        ("diff", "{token}::demo", "{login}/linux-64/demo-1.0-h0_0.conda"),
        ("audit", "{token}::demo", "--solve", "-c", "{login}"),
    ],
    ids=lambda words: words[0],
)
@pytest.mark.parametrize("options", [[], ["--format=json"]])
def test_other_commands(words, options, watcher):
    words = [word.format(login=watcher.url("login"), token=watcher.url("token")) for word in words]
    assert watcher.run(*words, *options).code == 0
    assert watcher.used == {"login", "token"}


def test_failures(watcher, served):
    base = watcher.url("login").replace("/login", "/t/s3cret-token/login")
    unescaped = base.replace("s3cret-login", "s3cret/s3cret-login")
    targets = [f"{base}/gone.conda?s3cret-query", f"{base}/gone::demo", f"{unescaped}::demo"]
    targets += [f"{unescaped}/a.conda", served / "login/linux-64/demo-1.0-h0_0.conda"]
    result = watcher.run(*targets, "--solve", "-c", f"{base}/gone", "--format=json")
    assert [bool(report["error"]) for report in result.reports] == [True] * 5
    assert "write / as %2F" in result.err


@pytest.mark.parametrize("flag", ["--solve", "--deep", "--runtime"])
def test_dependencies_from_private_indexes(flag, watcher, tmp_path):
    url = watcher.url
    file = write(tmp_path / "pip.conf", f"[global]\nindex-url = {url('pipfile')}/simple\n")
    write(tmp_path / ".netrc", "machine localhost login me password s3cret-netrc\n").chmod(0o600)
    extra = [url("pipvariable"), url("piptoken")]
    extra.append(f"http://localhost:{watcher.server.server_port}/netrc")
    variables = {"PIP_EXTRA_INDEX_URL": " ".join(f"{each}/simple" for each in extra)}
    wheel = user_wheel(tmp_path, calling("old"), "widget<2")
    assert watcher.run(wheel, flag, PIP_CONFIG_FILE=file, **variables).code == 0
    assert watcher.used == PIP_PLACES


def test_no_sdist_is_built(tmp_path):
    project = write(tmp_path / "sd-1.0/backend.py", f"open('{tmp_path}/ran', 'w')").parent
    system = 'requires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    write(project / "pyproject.toml", f"[build-system]\n{system}\n")
    with tarfile.open(tmp_path / "sd-1.0.tar.gz", "w:gz") as tar:
        tar.add(project, project.name)
    wheel = user_wheel(tmp_path, "", f"sd @ {(tmp_path / 'sd-1.0.tar.gz').as_uri()}")
    result = lint(wheel, "--runtime", env={"PIP_NO_INDEX": 1})
    assert result.code == 2 and "is no wheel" in result.report["details"]["load"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("file", "is_followed"),
    [("login.yaml", False), ("feedstock/.git/login.yaml", False), ("feedstock/pins.yaml", True)],
)
def test_a_recipes_link_is_followed_only_within_its_feedstock(file, is_followed, tmp_path):
    recipe = write(tmp_path / "feedstock/recipe/meta.yaml", "package: {name: a, version: {{ v }}}")
    link(recipe.with_name("conda_build_config.yaml"), write(tmp_path / file, "v: s3cret\n"))
    result = run(recipe)
    assert ("s3cret" in result.out + result.err) == is_followed
    assert ("is a link that leads out" in result.err) != is_followed


@pytest.mark.parametrize(
    "text",
    ["http://localhost:80/a@b/c.conda", "file:///t/x/a@b", "see lib/t/x", "git://localhost/a@1"],
)
def test_what_is_no_credential_is_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize("login", ["me:a/b", "me:1234/b", "me:a@b", "me:a b", "me:a?b#c", "token"])
def test_a_login_is_hidden_however_it_is_written(login):
    assert redact_url(f"https://{login}@example.org/a") == "https://example.org/a"
