"""One POST, bounded in time and in the size of its answer, and open to a cancel throughout."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.delivery.protocol import Answer, DroppedError, NoConnectionError, Request
from hull_tui.detached import detached
from hull_tui.errors import TimedOutError
from hull_tui.settings.readers import is_loopback

if TYPE_CHECKING:
    import httpx

TIMEOUT_SECONDS = 30.0
CONNECT_SECONDS = 10.0  # less, so that a host that is down is not taken for a slow receiver
_MOST_BYTES = 64_000


class HttpClient:
    def __init__(self, url: str, cancel: Cancel) -> None:
        self.host = urlsplit(url).hostname or ""  # messages name only this, since a path may hold a token
        self._url = url
        self._cancel = cancel
        self._client: httpx.Client | None = None

    def close(self) -> None:
        if self._client:
            self._client.close()

    def post(self, request: Request) -> Answer:
        """Post in a thread, since neither a name lookup nor a server that drips bytes can be interrupted."""
        return detached(lambda: self._exchange(request), self._cancel, (TIMEOUT_SECONDS, too_late(self.host)))

    def _exchange(self, request: Request) -> Answer:
        import httpx

        try:
            self._client = self._client or httpx.Client(
                # A compressed answer could be of any size.
                headers={"Content-Type": "application/json", "User-Agent": "hull", "Accept-Encoding": "identity"},
                timeout=httpx.Timeout(TIMEOUT_SECONDS + 1, connect=CONNECT_SECONDS),
                follow_redirects=False,
                # With a transport of its own, a client ignores the environment's proxy.
                transport=httpx.HTTPTransport() if is_loopback(self.host) else None,
            )
            with self._client.stream("POST", self._url, headers=request.headers, content=request.body) as response:
                body = b""
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > _MOST_BYTES:
                        break
                return Answer(response.status_code, response.headers.get("Retry-After", ""), body)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:  # the last two: a bad proxy
            # Other errors quote what the server sent, which may be anything.
            cause = error if isinstance(error, httpx.NetworkError) and str(error) else type(error).__name__
            was_dropped = isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError)
            raise unreachable(self.host, str(cause), was_dropped) from None


def unreachable(host: str, cause: str, was_dropped: bool) -> NoConnectionError:
    hint = "Check the URL, and that the receiver is running."
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        hint = "If its certificate is from an authority of your own, name that in SSL_CERT_FILE."
    return (DroppedError if was_dropped else NoConnectionError)(f"Cannot reach {host}: {cause}.", hint)


def too_late(host: str) -> TimedOutError:
    hint = "Have it answer first and do its work afterwards."
    return TimedOutError(f"{host} did not answer in {TIMEOUT_SECONDS:g} s.", hint)
