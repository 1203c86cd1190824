"""One call to the server, which is sent again under its key until its answer has arrived whole."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx

from hull_tui.api.remote.connection import Connection
from hull_tui.api.wire import CALLS, KEY, KEY_SECONDS, RECEIVED, STREAM, VERSION
from hull_tui.api.wire.catalog import Operation
from hull_tui.api.wire.errors import BusyError, error_from
from hull_tui.cancel import Cancel
from hull_tui.errors import CancelledError, HullError, UnreachableError

Line = dict[str, Any]

_PAUSES = (0, 0.1, 0.4)  # before each further try
_PAUSES_UNDER_WAY = (*_PAUSES, 0.5, 1, 1, 2, 2, 3, 5, 5, 5, 5)  # once the server may be at work on it
_BUSY_SECONDS = 30
_MAY_BE_DONE = "The server may have done it, or still be at it. Check that before you try again."


class Exchange:
    def __init__(self, connection: Connection, operation: Operation, body: bytes, cancel: Cancel) -> None:
        self._http, self._url = connection.http, connection.url
        self._operation, self._body, self._cancel = operation, body, cancel
        self._key = secrets.token_urlsafe(16)
        self._sent_at: float | None = None  # by the wall clock, which goes on while a laptop sleeps
        self._received = 0
        self._failures = 0  # since the server was last heard
        self._has_pages = False
        self._was_told_to_stop = False

    def lines(self) -> Iterator[Line]:
        """The answer's news, pages and result, each once. An error is raised."""
        with self._cancel.stopping(self._stop):
            try:
                yield from self._mended()
                return
            except GeneratorExit:
                if self._operation.declaration.effect != "run":
                    self._stop()
                raise
            except HullError as error:
                failure = error  # raised outside, or a cancel that never arrived would pass for one that did
        raise failure

    def _mended(self) -> Iterator[Line]:
        busy_until = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                yield from self._attempt()
                return
            except BusyError:
                if time.monotonic() > busy_until:
                    raise
                self._cancel.sleep(0.25)
            except httpx.RequestError as error:
                self._pause_after(error)

    def _pause_after(self, error: httpx.RequestError) -> None:
        """Wait for the next try, or raise if there is to be none."""
        is_open = self._operation.alters and self._sent_at is not None
        pauses = _PAUSES_UNDER_WAY if is_open or self._has_pages else _PAUSES
        self._failures += 4 if isinstance(error, httpx.TimeoutException) else 1  # that has waited already
        if self._cancel.requested and not is_open:
            raise CancelledError from None
        if self._failures <= (len(_PAUSES) if self._cancel.requested else len(pauses)):
            with suppress(CancelledError):
                self._cancel.sleep(pauses[self._failures - 1])
            return
        cause, hint = str(error).rstrip(".") or "it gave no answer in time", ""
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            cause = cause.partition("] ")[2].partition(" (_ssl")[0]
            hint = "If a private authority signed its certificate, name that authority's file in SSL_CERT_FILE."
        elif is_open:
            hint = _MAY_BE_DONE
        elif "[SSL" in cause:
            hint = "Check that it serves https on that port."
        raise UnreachableError(f"Cannot reach {self._url}: {cause}.", hint) from None

    def _attempt(self) -> Iterator[Line]:
        if self._http.is_closed:
            raise CancelledError
        headers = {"Accept": STREAM, "Content-Type": "application/json", KEY: self._key}
        sent_before = self._sent_at
        if self._has_pages or (self._received and self._operation.alters):  # any other can simply start over
            headers[RECEIVED] = str(self._received)
        elif sent_before and self._operation.alters and time.time() - sent_before > KEY_SECONDS / 2:
            raise UnreachableError("The connection was lost too long ago to ask for the answer.", _MAY_BE_DONE)
        self._sent_at = sent_before or time.time()
        try:
            with self._http.stream("POST", self._operation.path, content=self._body, headers=headers) as response:
                self._check(response)
                yield from self._read(response)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, BusyError):
            self._sent_at = sent_before
            raise

    def _check(self, response: httpx.Response) -> None:
        status = response.status_code
        if VERSION not in response.headers:
            if status in (502, 503, 504):
                raise httpx.ReadError(f"its proxy answered {status}")
            if response.is_redirect:
                hint = "A token follows no redirect, so give the server's own address."
            elif status == 413:
                hint = "Let its proxy take requests of 16 MB."
            else:
                hint = "Check the address, and that the server's version of hull has an API."
            raise UnreachableError(f"{self._url} answered {status}, and not as a hull server does.", hint)
        if status != 200:
            error = error_from(json.loads(response.read())["error"])
            if status == 503:
                raise httpx.ReadError(error.message)
            raise BusyError(error.message, error.hint) if status == 429 else error

    def _read(self, response: httpx.Response) -> Iterator[Line]:
        last: Line | None = None
        for text in _split(response.iter_bytes()):  # to its end, so that the connection can be used again
            line, self._failures = json.loads(text), 0
            if "result" in line or "error" in line:
                last = line  # not counted, so that it comes again if the connection breaks just after it
            elif line:
                self._received = line["n"]
                self._has_pages |= "page" in line
                yield line
        if last is None:
            raise httpx.ReadError("its answer broke off")
        if "error" in last:
            raise error_from(last["error"])
        yield last

    def _stop(self) -> None:
        """Cancel on the server. This may overtake the call itself, so `Cancel` repeats it."""
        if not self._was_told_to_stop:
            with suppress(httpx.RequestError, RuntimeError):
                self._was_told_to_stop = self._http.delete(f"{CALLS}/{self._key}", timeout=2).is_success


def _split(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Whole lines. httpx's own method also splits at characters that JSON leaves as they are, such as U+2028."""
    begun: list[bytes] = []
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*begun, end])
            begun = []
        begun.append(rest)
