"""Handing batches to a destination's own `send`, as though it were a web server."""

import json
from decimal import Decimal

from hull_tui.cancel import Cancel
from hull_tui.connectors.credentials import faults_without_secret
from hull_tui.connectors.destinations.delivery import BatchDestination, RefusedError
from hull_tui.connectors.destinations.delivery.notifications import Notifications
from hull_tui.connectors.destinations.delivery.protocol import Answer, NoConnectionError, Request
from hull_tui.connectors.destinations.delivery.quotation import quotation
from hull_tui.errors import HullError


class CallNotifications(Notifications):
    def quote(self, answer: Answer) -> str:
        """The text of a RefusedError, from which the client has taken the secret."""
        return quotation(answer, "")


class CallClient:
    def __init__(self, destination: BatchDestination, secret: str, cancel: Cancel) -> None:
        self.host = destination.title
        self._destination, self._secret, self._cancel = destination, secret, cancel

    def close(self) -> None:
        pass

    def post(self, request: Request) -> Answer:
        self._cancel.check()
        try:
            with faults_without_secret(self._secret):
                if (notification := json.loads(request.body, parse_float=Decimal))["messages"]:
                    self._destination.send(notification, self._secret)
        except RefusedError as error:
            return Answer(422, body=str(error).encode(errors="replace"))
        except HullError as error:
            raise NoConnectionError(error.message, error.hint) from None
        return Answer(200)
