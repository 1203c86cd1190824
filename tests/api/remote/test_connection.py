"""Where a token may go, and what is said of a server that does not fit."""

import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hull_tui.api import NotAllowedError, UnreachableError, UsageError
from hull_tui.api.remote import connect, connection
from hull_tui.api.remote.connection import checked_url
from hull_tui.api.service import Tls
from tests.api.remote.relay import relay_to
from tests.driver import HULL, hull
from tests.servers import make_certificate, server_folder
from tests.team import team_of


@pytest.fixture(scope="module")
def pems():
    with server_folder() as folder:
        yield make_certificate(folder)


def name_at(url, token):
    with closing(connect(url, token)) as laptop:
        return laptop.me().name


@contextmanager
def answering(status, **headers):
    """Some other server. Yields its URL and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" Hull.example.com/ ", "https://hull.example.com"),
        ("localhost:8484", "http://localhost:8484"),
        ("http://[::1]:8484/api/v1/", "http://[::1]:8484"),
        ("HTTPS://example.com/Hull", "https://example.com/Hull"),
    ],
)
def test_an_address_as_people_type_it(typed, url):
    assert checked_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "http://example.com",
        "http://127.0.0.1.example.com",
        "http://localhost:hunter2@example.com",
        "ftp://a",
        "a:b",
    ],
)
def test_an_address_that_no_token_goes_to(typed):
    with pytest.raises(UsageError) as refusal:
        checked_url(typed)
    assert "hunter2" not in str(refusal.value)


def test_a_garbled_token_is_not_quoted(team):
    with pytest.raises(NotAllowedError) as refusal:
        connect(team.url, "hunter2\nagain")
    assert "hunter2" not in str(refusal.value)


def test_no_proxy_sees_a_token_for_loopback(team, monkeypatch):
    with answering(200) as (proxy, asked):
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy)
        monkeypatch.setenv("no_proxy", "")
        assert (name_at(team.url, team.token()), asked) == ("admin", [])


def test_a_token_follows_no_redirect():
    with answering(200) as (elsewhere, asked), answering(307, Location=elsewhere) as (url, _):
        with pytest.raises(UnreachableError, match="follows no redirect"):
            name_at(url, "token")
        assert asked == []


@pytest.mark.parametrize(("status", "words"), [(404, "not as a hull server"), (502, "its proxy answered 502")])
def test_what_is_not_a_hull_server(status, words):
    with answering(status) as (url, _), pytest.raises(UnreachableError, match=words):
        name_at(url, "token")


def test_under_a_path_prefix(team):
    with relay_to(team.url) as relay:
        relay.prefix = b"/tools/hull"
        assert name_at(f"{relay.url}/tools/hull/", team.token()) == "admin"


def test_versions_that_do_not_fit(team, monkeypatch):
    monkeypatch.setattr(connection, "RELEASE", "99.0.0")
    with pytest.raises(UsageError, match=r"does not fit your 99\.0\.0"):
        name_at(team.url, team.token())


def test_https_needs_a_certificate_that_is_trusted(space, pems, monkeypatch):
    certificate, key = pems
    with team_of(space.workspace, tls=Tls(certificate, key)) as team:
        url = team.url.replace("127.0.0.1", "localhost")
        with pytest.raises(UnreachableError, match=r"self.signed.*SSL_CERT_FILE"):
            name_at(url, team.token())
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert name_at(url, team.token()) == "admin"
        with pytest.raises(UnreachableError, match="mismatch"):
            name_at(team.url, team.token())


def test_the_command_serves_https(space, pems, monkeypatch):
    certificate, key = pems
    token = space.workspace.members.add("ada", "viewer")
    assert "both as PEM" in hull("serve", "--listen", "0", "--certificate", certificate, status=2).stderr
    command = [*HULL, "serve", "--listen", "localhost:0", "--certificate", certificate, "--key", key]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
            assert name_at(server.stderr.readline().split()[-1], token) == "ada"
        finally:
            server.terminate()
        assert server.stderr.read() == "Stopped.\n"


def test_working_alone_loads_nothing_of_the_wire():
    command = [sys.executable, "-X", "importtime", "-m", "hull_tui", "status"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "hull_tui.api.workspace" in loaded
    assert [name for name in ("pydantic", "httpx", "starlette", "api.wire") if name in loaded] == []
