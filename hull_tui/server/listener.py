"""Answering HTTP requests in a background thread."""

import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Route

from hull_tui.errors import HullError, UsageError

_GRACE_SECONDS = 3
_IDLE_SECONDS = 75  # longer than clients and proxies keep a connection, so that it is they who close it


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path | None  # None if the certificate's file has it

    def context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")  # or OpenSSL would ask for one
        except ssl.SSLError as error:
            if error.reason == "KEY_VALUES_MISMATCH":
                raise UsageError(f"The key does not belong to the certificate in {self.certificate}.") from None
            hint = "Give a certificate and its private key, both as PEM, and the key without a passphrase."
            raise UsageError(f"Cannot serve https with {self.certificate}.", hint) from None
        return context


@contextmanager
def listening(routes: list[Route], host: str, port: int, tls: Tls | None = None) -> Iterator[str]:
    """Serve the routes for the length of the block. Yields the base URL."""
    config = uvicorn.Config(
        Starlette(routes=routes),
        log_config=None,
        log_level="critical",
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    config.load()
    config.ssl = tls.context() if tls else None
    server = uvicorn.Server(config)
    with _listener(host, port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="hull-server", daemon=True)
        thread.start()
        try:
            while not server.started and thread.is_alive():
                time.sleep(0.005)
            scheme = "https" if tls else "http"
            yield f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def _listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise HullError(f"Cannot listen on {host}:{port}: {reason}.", remedy="choose_address") from None
    # Connections inherit this. Without it each answer's second packet waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
