"""The Firehose's HTTP routes: Hull's own protocol, and Segment's tracking API."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.firehose.intake import accept
from hull_tui.connectors.sources.firehose.refusals import MOST_BYTES, RequestError
from hull_tui.connectors.sources.firehose.segment_intake import SegmentRequest, accept_messages
from hull_tui.connectors.sources.firehose.segment_parser import CALLS
from hull_tui.connectors.sources.firehose.senders import Senders
from hull_tui.connectors.sources.firehose.write_keys import WriteKeys, key_in_header
from hull_tui.errors import IF_FULL, HullError
from hull_tui.journal import Journal

MOST_IN_FLIGHT = 128
BODY_SECONDS = 60.0  # or senders that vanished in mid-body would keep their places for good
MOST_BYTES_BEFORE_KEY = 512 * 1024  # anyone can make us read this much; Segment's own limit is a little lower


def routes(journal: Journal, cancel: Cancel, on_accepted: Callable[[], None]) -> list[Route]:
    senders, write_keys = Senders(journal, cancel), WriteKeys(journal, cancel)
    in_flight: Counter[bool] = Counter()

    @asynccontextmanager
    async def body_of(request: Request, is_admitted: bool = True) -> AsyncIterator[tuple[bytes, int]]:
        """The body and its limit. Requests that have yet to show a key count apart, so they crowd out no others."""
        if in_flight[is_admitted] >= MOST_IN_FLIGHT:
            raise RequestError(503, "Too many requests are in progress.")
        in_flight[is_admitted] += 1
        try:
            most_bytes = MOST_BYTES if is_admitted else MOST_BYTES_BEFORE_KEY
            yield await _body(request, most_bytes), most_bytes
        finally:
            in_flight[is_admitted] -= 1
        on_accepted()

    async def from_hull(request: Request) -> JSONResponse:
        connector_id = request.headers.get("hull-app-id", "").lower()
        secret = request.headers.get("hull-access-token", "").encode("latin-1")
        # A trip to a thread costs as much as several items, so a sender that is remembered makes only one.
        if not senders.remembers(connector_id, secret):
            await run_in_threadpool(senders.admit, connector_id, secret)
        async with body_of(request) as (body, _):
            await run_in_threadpool(lambda: accept(journal, senders.admit(connector_id, secret), body))
        return JSONResponse({"ok": True})

    async def from_segment(request: Request) -> JSONResponse:
        arrived, key = time.time(), key_in_header(request.headers.get("authorization", ""))
        if key and not write_keys.remembers(key):
            await run_in_threadpool(write_keys.admit, key)
        async with body_of(request, bool(key)) as (body, most_bytes):
            call, encoding = request.scope["path"].rpartition("/")[2], request.headers.get("content-encoding", "")
            sent = SegmentRequest(call, body, encoding, most_bytes, arrived)
            await run_in_threadpool(lambda: accept_messages(journal, write_keys.admit(key or sent.write_key), sent))
        return JSONResponse({"success": True})

    return [
        *(_route(path, from_hull, lambda error: {"error": str(error)}) for path in ("/api/v1/firehose", "/")),
        *(
            _route(f"/v1/{call}", from_segment, lambda error: {"code": str(error.status), "message": str(error)})
            for call in ("batch", *CALLS)
        ),
    ]


def _route(
    path: str, receive: Callable[[Request], Awaitable[JSONResponse]], worded: Callable[[RequestError], dict[str, str]]
) -> Route:
    """A route that answers a refusal in the form that its protocol's clients read."""

    async def answer(request: Request) -> JSONResponse:
        try:
            return await receive(request)
        except RequestError as error:
            refusal = error
        except HullError as error:
            # The log cannot be written either. The error itself names paths, which are not for senders.
            cause = ", as its disk is full" if error.hint == IF_FULL else ""
            refusal = RequestError(503, f"The inbox cannot be written just now{cause}.")
        except ClientDisconnect:
            refusal = RequestError(400, "The body was cut short.")
        return JSONResponse(worded(refusal), refusal.status, {"Retry-After": "1"} if refusal.status == 503 else None)

    return Route(path, answer, methods=["POST"])


async def _body(request: Request, most_bytes: int) -> bytes:
    too_large = RequestError(413, f"A body may have {most_bytes:,} bytes.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise too_large
    except TimeoutError:
        raise RequestError(503, f"The body did not arrive in {BODY_SECONDS:g} s.") from None
    return bytes(body)
