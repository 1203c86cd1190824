"""Turning a request away before it reaches an operation."""

from starlette.responses import Response

from hull_tui.api.wire import RELEASE, VERSION
from hull_tui.api.wire.errors import error_json
from hull_tui.errors import HullError

HEADERS = {VERSION: RELEASE, "Cache-Control": "no-store"}
_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class RefusalError(Exception):
    def __init__(self, status: int, error: HullError, **headers: str) -> None:
        self.response = json_response(b'{"error":%s}' % error_json(error), status)
        self.response.headers.update(_BY_STATUS.get(status, {}) | headers)


def json_response(json: bytes, status: int = 200) -> Response:
    return Response(json + b"\n", status, HEADERS, "application/json")
