"""The API's routes: who is asking, for which operation, and whether they may."""

import asyncio
import re
from collections import Counter

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from hull_tui.api.service import limits
from hull_tui.api.service.answer import Answer
from hull_tui.api.service.call import Caller
from hull_tui.api.service.call_table import CallTable, too_many
from hull_tui.api.service.openapi import document
from hull_tui.api.service.refusal import RefusalError, json_response
from hull_tui.api.wire import CALLS, KEY, RECEIVED, RELEASE, ROOT, STREAM, VERSION, fits
from hull_tui.api.wire.catalog import Operation, operations
from hull_tui.api.wire.errors import status_of
from hull_tui.api.workspace import Workspace
from hull_tui.errors import HullError, NotAllowedError, UsageError
from hull_tui.roles import Member, acting_as, require
from hull_tui.settings.parser import suggestion

_DOCUMENT = "/openapi.json"


class Api:
    def __init__(self, workspace: Workspace, calls: CallTable) -> None:
        self._members, self._calls = workspace.members, calls
        self._arriving: Counter[str] = Counter()  # bodies, by member

    def routes(self) -> list[Route]:
        return [Route(ROOT + "{path:path}", self)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except RefusalError as refusal:
            response = refusal.response
        except HullError as error:
            response = RefusalError(status_of(error), error).response
        except ClientDisconnect:
            return
        await response(scope, receive, send)

    def refusal_of_metrics(self, request: Request) -> Response | None:
        try:
            if self._members.exist():
                self._caller(request, "metrics")
        except RefusalError as refusal:
            return refusal.response
        return None

    async def _answer(self, request: Request) -> Response:
        path = request.path_params["path"].rstrip("/")
        operation = operations().get(path)
        caller = await run_in_threadpool(self._admit, request, operation)
        if path == _DOCUMENT:
            _check_method(request, "GET")
            return json_response(await run_in_threadpool(document))
        if path.startswith(f"{CALLS}/"):
            _check_method(request, "DELETE")
            if not self._calls.cancel(caller, path.removeprefix(f"{CALLS}/")):
                raise RefusalError(404, UsageError("You have no call with that key."))
            return json_response(b"null")
        if operation is None:
            hint = suggestion(path[:100], operations()) or f"{ROOT}{_DOCUMENT} lists them."
            raise RefusalError(404, UsageError(f"This server, of version {RELEASE}, has no such operation.", hint))
        _check_method(request, "POST")
        key, received = _repetition(request)
        call = self._calls.begin(operation, caller, await self._body(request, caller), key, is_resumed=received > 0)
        return Answer(call, caller.token, STREAM in request.headers.get("Accept", ""), received)

    def _admit(self, request: Request, operation: Operation | None) -> Caller:
        action = operation.title if operation else "api"
        caller = self._caller(request, action)
        if not fits(release := request.headers.get(VERSION, RELEASE)):
            message = f"The server has version {RELEASE} of hull, which does not fit your {release[:20]}."
            raise UsageError(message, "Install the same version as the server's.")
        # The operation checks this too, but only after its body was read.
        if operation and not operation.declaration.may_need_more:
            try:
                with acting_as(caller.member):
                    require(operation.declaration.role)
            except NotAllowedError as error:
                self._record(request, action, error, caller.member)
                raise
        return caller

    def _caller(self, request: Request, action: str) -> Caller:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and token.strip()
        try:
            if has_token and (member := self._members.authenticate(token)):
                return Caller(member, token)
            if not self._members.exist():
                hint = "Add the first one on the server's own machine."
                raise RefusalError(404, NotAllowedError("This server has no members, so it serves no API.", hint))
        except HullError:  # which names paths, to somebody who is not known yet
            raise RefusalError(500, HullError("The server cannot read its journal.")) from None
        if has_token:
            error = NotAllowedError("The token is wrong, or no longer valid.", "Ask an admin for a new one.")
        else:
            error = NotAllowedError("This needs a member's token.", "Send the header Authorization: Bearer TOKEN.")
        self._record(request, action, error)
        raise RefusalError(401, error)

    def _record(self, request: Request, action: str, error: HullError, member: Member | None = None) -> None:
        self._members.record_refusal(action, error.message, request.client.host if request.client else "", member)

    async def _body(self, request: Request, caller: Caller) -> bytes:
        name, body = caller.member.name, bytearray()
        if self._arriving[name] >= limits.CALLS_AT_ONCE:
            raise too_many(name, f"{limits.CALLS_AT_ONCE} calls")
        self._arriving[name] += 1
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limits.BODY_BYTES:
                        message = f"The request is larger than the {limits.BODY_BYTES >> 20} MB that one may have."
                        raise RefusalError(413, UsageError(message))
        except TimeoutError:
            message = f"The request did not arrive within {limits.BODY_SECONDS:g} seconds."
            raise RefusalError(408, UsageError(message)) from None
        finally:
            self._arriving[name] -= 1
        return bytes(body)


def _check_method(request: Request, method: str) -> None:
    if request.method != method:
        raise RefusalError(405, UsageError(f"This route takes a {method}."), Allow=method)


def _repetition(request: Request) -> tuple[str, int]:
    """The request's key, and the lines of the answer that it has had."""
    key, received = request.headers.get(KEY, ""), request.headers.get(RECEIVED, "")
    if len(key) > 255:
        raise UsageError(f"{KEY} is longer than 255 characters.")
    if not re.fullmatch(r"[0-9]{0,15}", received):
        raise UsageError(f"{RECEIVED} must be a number.")
    return key, int(received or 0)
