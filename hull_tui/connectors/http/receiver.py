"""What a receiver's answers mean: accepted, refused for good, try again, and not so fast."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from hull_tui.connectors.http.dialect import Request
from hull_tui.connectors.http.place import Place
from hull_tui.connectors.http.posting import Answer, Poster, UnreachableError
from hull_tui.connectors.runner import Job
from hull_tui.errors import HullError

PAUSES = (0.5, 1.0)  # seconds between the tries of one request; longer ones are the scheduler's
_LONGEST_WAIT = 30  # within a run
_LONGEST_DELAY = 86_400  # that a receiver can ask for
_ABOUT_THE_ADDRESS = {
    401: "Check that both sides have the same secret.",
    403: "Check the secret, and that the receiver is active.",
    404: "Check the URL.",
    405: "Check the URL: it must take POST.",
    407: "Check the proxy's login.",
    410: "It wants no more. Correct the URL, or deactivate the connector.",
}


class PausedError(HullError):
    """The receiver asked for a longer pause than a run waits."""


class Receiver:
    def __init__(self, job: Job, place: Place, poster: Poster) -> None:
        self.host = poster.host
        self.calls = 0
        self._job = job
        self._place = place
        self._poster = poster

    def send(self, request: Callable[[], Request]) -> int | None:
        """None once it is accepted, else the status that refuses its content for good."""
        pauses = iter(PAUSES)
        while True:
            self._wait()
            ready = request()
            self.calls += 1
            try:
                answer = self._poster.post(ready)
            except UnreachableError as error:
                failure: HullError = error
            else:
                asks_again = self._heed(answer)
                if answer.status < 300 and not asks_again:
                    return None
                if 300 <= answer.status < 500 and answer.status not in (408, 429):
                    return self._refusal(answer.status)
                what = "asked for a retry" if answer.status < 300 else f"answered {answer.status}"
                failure = HullError(f"{self.host} {what}.", "Nothing is lost: the next run carries on from here.")
            if (pause := next(pauses, None)) is None:
                raise failure
            self._job.cancel.sleep(pause)

    def _refusal(self, status: int) -> int:
        if status < 400:
            raise HullError(f"{self.host} answered {status}, a redirect.", "None is followed: give the final URL.")
        if status in _ABOUT_THE_ADDRESS:
            raise HullError(f"{self.host} answered {status}.", _ABOUT_THE_ADDRESS[status])
        return status

    def _wait(self) -> None:
        seconds = self._place.not_before - time.time()
        if seconds > _LONGEST_WAIT:
            until = datetime.fromtimestamp(self._place.not_before, UTC)
            hint = "Nothing is lost: the first run after that carries on."
            raise PausedError(f"{self.host} asked to be left alone until {until:%Y-%m-%d %H:%M:%S} UTC.", hint)
        if seconds > 0:
            self._job.cancel.sleep(seconds)

    def _heed(self, answer: Answer) -> bool:
        """Note the pace that it asks for, and say whether it wants the batch again."""
        flow = _flow_control(answer.body)
        if size := int(_positive(flow.get("size"), 1_000_000)):
            self._place.batch_size = size
        delay = max(_positive(flow.get("in"), _LONGEST_DELAY * 1000) / 1000, _retry_after(answer.retry_after))
        self._place.not_before = time.time() + delay if delay else 0
        return flow.get("type") == "retry"


def _flow_control(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return dict(json.loads(body)["flow_control"])
    return {}


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return _positive(float(header), _LONGEST_DELAY)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return _positive(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time(), _LONGEST_DELAY)
    return 0


def _positive(value: object, most: int) -> float:
    return min(value, most) if isinstance(value, int | float) and value > 0 else 0
