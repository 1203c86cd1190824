"""The way to one server: its address, the token, and a pool of HTTP connections."""

import re
import ssl
from urllib.parse import urlsplit

import httpx

from hull_tui.api.wire import RELEASE, ROOT, VERSION
from hull_tui.errors import NotAllowedError, UsageError
from hull_tui.settings.readers import is_loopback

_TIMEOUT = httpx.Timeout(10, connect=5)  # a server that is alive says so every second
_POOL = httpx.Limits(max_connections=None, max_keepalive_connections=8, keepalive_expiry=60)


class Connection:
    def __init__(self, url: str, token: str) -> None:
        self.url = checked_url(url)
        if not re.fullmatch(r"[!-~]{1,512}", token.strip()):
            raise NotAllowedError("The token is empty, or has characters that no token has.", "Copy it again.")
        try:
            self.http = httpx.Client(
                base_url=self.url + ROOT,
                headers={"Authorization": f"Bearer {token.strip()}", VERSION: RELEASE},
                # Loading the authorities is slow, and plain HTTP needs none.
                verify=httpx.create_ssl_context()
                if self.url.startswith("https")
                else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                # A proxy would read a token that was meant for loopback. With TLS it only passes bytes on.
                trust_env=not is_loopback(urlsplit(self.url).hostname or ""),
                follow_redirects=False,
                timeout=_TIMEOUT,
                limits=_POOL,
            )
        except OSError as error:
            raise UsageError(f"Cannot read the authorities in SSL_CERT_FILE: {error.strerror}.") from None
        except (ValueError, ImportError, httpx.InvalidURL):
            raise UsageError("HTTPS_PROXY or ALL_PROXY names a proxy that hull cannot use.") from None

    def close(self) -> None:
        self.http.close()


def checked_url(typed: str) -> str:
    """A server's address, if a token may go there. Without a scheme it is https, or on loopback http."""
    text = typed.strip()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        is_local = is_loopback(parts.hostname or "")
        scheme = parts.scheme or ("http" if is_local else "https")
        url = f"{scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix(ROOT)}"
        is_address = scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in text
        httpx.URL(url).host.encode("idna")
    except (ValueError, httpx.InvalidURL):
        is_address = False
    if not is_address or "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError("The server's address must look like https://hull.example.com, without a login.")
    if scheme == "http" and not is_local:
        raise UsageError(
            f"{url} is plain HTTP, so the token would cross the network in the clear.",
            "Use https. Only loopback, such as the end of an SSH tunnel, may use http.",
        )
    return url
