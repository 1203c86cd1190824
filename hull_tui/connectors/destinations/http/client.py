"""Requests over connections that stay open, each bounded in time and open to a cancel."""

import base64
import http.client
import os
import re
import select
import socket
import ssl
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import cached_property, lru_cache
from urllib.parse import unquote, urlsplit

from httptools import HttpParserError, HttpParserUpgrade

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.delivery import http_client
from hull_tui.connectors.destinations.delivery.http_client import CONNECT_SECONDS, too_late, unreachable
from hull_tui.connectors.destinations.delivery.protocol import Answer, NoConnectionError, Request
from hull_tui.connectors.destinations.http.exchange import exchange
from hull_tui.connectors.destinations.http.trigger import split_url
from hull_tui.detached import detached
from hull_tui.settings.readers import is_loopback

_POLL_SECONDS = 0.05


class KeepAliveClient:
    """Several threads may use it at once."""

    def __init__(self, host: str, cancel: Cancel) -> None:
        self.host = host
        self._cancel = cancel
        self._idle = defaultdict[str, list[socket.socket]](list)  # by origin
        self._deadlines: dict[socket.socket, float] = {}  # of the requests under way
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="hull-http-watch", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        for line in (each for idle in self._idle.values() for each in idle):
            line.close()

    def post(self, request: Request) -> Answer:
        self._cancel.check()
        origin, target = split_url(request.url)
        line = self._reused(origin) or detached(
            lambda: self._connect(origin), self._cancel, discard=socket.socket.close
        )
        deadline = self._deadlines[line] = time.monotonic() + http_client.TIMEOUT_SECONDS
        try:
            answer, keeps_alive = exchange(line, _host_header(origin), target, request)
            # The watch may have cut it short, before the part that names the errors.
            if not keeps_alive and (time.monotonic() > deadline or self._cancel.requested):
                raise TimeoutError
        except (OSError, HttpParserError, HttpParserUpgrade) as error:
            line.close()
            self._cancel.check()
            if time.monotonic() > deadline:
                raise too_late(self.host) from None
            raise self._unreachable(error, was_dropped=True) from None
        finally:
            del self._deadlines[line]
        if keeps_alive:
            self._idle[origin].append(line)
        else:
            line.close()
        return answer

    def _reused(self, origin: str) -> socket.socket | None:
        try:
            line = self._idle[origin].pop()
        except IndexError:
            return None
        readable = select.poll()
        readable.register(line, select.POLLIN)
        if not readable.poll(0):
            return line
        line.close()  # the server has closed its end
        return None

    def _connect(self, origin: str) -> socket.socket:
        try:
            parts = urlsplit(origin)
            host = (parts.hostname or "").encode("idna").decode()
            if parts.scheme == "http":  # which settings allow only on loopback
                connection = http.client.HTTPConnection(host, parts.port or 80, CONNECT_SECONDS)
            else:
                connection = self._secure_connection(host, parts.port or 443)
            connection.connect()
        except (OSError, ValueError, http.client.HTTPException) as error:
            if refusal := re.match(r"Tunnel connection failed: (\d+)", str(error)):
                hint = "Check HTTPS_PROXY and its login, or name the host in NO_PROXY."
                raise NoConnectionError(f"The proxy answered {refusal[1]}.", hint) from None
            raise self._unreachable(error, was_dropped=False) from None
        line: socket.socket = connection.sock
        line.settimeout(None)  # `_watch` sets the limit, also for a server that drips bytes
        return line

    def _secure_connection(self, host: str, port: int) -> http.client.HTTPSConnection:
        from urllib.request import getproxies, proxy_bypass

        named = getproxies().get("https") or getproxies().get("all")
        if not named or is_loopback(host) or proxy_bypass(host):
            return http.client.HTTPSConnection(host, port, timeout=CONNECT_SECONDS, context=self._tls)
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        if proxy.scheme != "http" or not proxy.hostname:
            raise NoConnectionError("The proxy cannot be used.", "HTTPS_PROXY must start with http://.")
        login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
        tunnel = http.client.HTTPSConnection(
            proxy.hostname, proxy.port or 80, timeout=CONNECT_SECONDS, context=self._tls
        )
        tunnel.set_tunnel(host, port, {"Proxy-Authorization": f"Basic {login}"} if proxy.username else {})
        return tunnel

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        import certifi

        has_own = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")  # OpenSSL reads these itself
        return ssl.create_default_context(cafile=None if has_own else certifi.where())

    def _unreachable(self, error: Exception, was_dropped: bool) -> NoConnectionError:
        # An error's whole text may quote the host, which can be a secret, or whatever the server sent.
        cause = error.reason if isinstance(error, ssl.SSLError) else getattr(error, "strerror", None)
        return unreachable(self.host.lower(), cause or type(error).__name__, was_dropped)

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            for line, deadline in self._deadlines.copy().items():
                if self._cancel.requested or time.monotonic() > deadline:
                    with suppress(OSError):
                        socket.socket.shutdown(line, socket.SHUT_RDWR)  # below TLS, whose state the reader is using


@lru_cache
def _host_header(origin: str) -> str:
    return urlsplit(origin).netloc.encode("idna").decode()
