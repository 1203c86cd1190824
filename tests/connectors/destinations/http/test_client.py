"""The kind's own HTTP client, against servers and a proxy on loopback."""

import gzip
import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.delivery.protocol import NoConnectionError, Request
from hull_tui.connectors.destinations.http import client
from tests.connectors.destinations.http.api import listening
from tests.servers import program


@contextmanager
def raw_server(handle):
    """`handle` gets each connection, and the head of its first request."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            handle(self.connection, b"".join(iter(self.rfile.readline, b"\r\n")).decode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def post(url, body=b"1", times=1):
    with closing(client.KeepAliveClient("it", Cancel())) as made:
        return [made.post(Request({}, body, url=url)) for _ in range(times)][-1]


def test_a_refusal_counts_that_comes_before_the_whole_request_is_read():
    with raw_server(lambda line, head: line.sendall(b"HTTP/1.1 413 Large\r\nContent-Length: 0\r\n\r\n")) as host:
        assert post(f"http://{host}/", b"1" * 20_000_000).status == 413


def test_gzip_that_was_not_asked_for_is_unpacked():
    answer = b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b'{"ok":false}')
    with raw_server(lambda line, head: line.sendall(answer)) as host:
        assert post(f"http://{host}/").body == b'{"ok":false}'


def test_a_proxy_gets_its_login_and_the_certificate_is_still_the_receivers(tmp_path, monkeypatch):
    key, certificate, heads = tmp_path / "key", tmp_path / "certificate", []
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost"
    openssl = program("openssl", "openssl")
    subprocess.run([openssl, "req", *options.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    def tunnel(line, head):
        heads.append(head)
        if "Basic bWU6cEBzcw==" not in head:
            line.sendall(b"HTTP/1.1 407 Login\r\n\r\n")
            return
        with socket.create_connection(server.server_address) as far, suppress(ConnectionError):
            line.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (ready := select.select([line, far], [], [])[0][0]).recv(65_536):
                (far if ready is line else line).sendall(data)

    with listening(tls) as server, raw_server(tunnel) as proxy:
        url = f"https://localhost:{server.server_port}/c"
        monkeypatch.setattr(client, "is_loopback", lambda host: False)  # which no proxy is used for
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("https_proxy", f"http://me:p%40ss@{proxy}")
        assert (post(url, times=2).status, len(heads)) == (200, 1)
        assert heads[0].startswith(f"CONNECT localhost:{server.server_port} ")
        assert "proxy-authorization" not in server.requests[0].headers
        with pytest.raises(NoConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
            post(server.url)
        monkeypatch.setenv("https_proxy", f"http://me:wrong@{proxy}")
        with pytest.raises(NoConnectionError, match="proxy answered 407"):
            post(url)
        monkeypatch.setenv("no_proxy", "localhost")
        assert (post(url).status, len(heads)) == (200, 3)
