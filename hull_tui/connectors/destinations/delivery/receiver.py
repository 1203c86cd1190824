"""What a receiver's answers mean: accepted, refused for good, try again, and not so fast."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from hull_tui.connectors.destinations.delivery import http_client
from hull_tui.connectors.destinations.delivery.cursor import DeliveryCursor
from hull_tui.connectors.destinations.delivery.protocol import Answer, Client, DroppedError, NoConnectionError, Request
from hull_tui.connectors.runner import Job
from hull_tui.errors import HullError, TimedOutError

PAUSES = (0.5, 1.0)  # seconds between the tries of one request; longer ones are the scheduler's
SLOW_SECONDS = 3.0  # a failure that took this long may be a time limit on the receiver's side
_LONGEST_WAIT = 30  # within a run
_LONGEST_DELAY = 86_400  # that a receiver can ask for
_ABOUT_THE_ADDRESS = {
    401: "Check that both sides have the same secret.",
    403: "Check the secret, and that the receiver is active.",
    404: "Check the URL.",
    405: "Check the URL: it must take {}.",
    407: "Check the proxy's login.",
    410: "It wants no more. Correct the URL, or deactivate the connector.",
}


class PausedError(HullError):
    """The receiver asked for a longer pause than a run waits."""


class TooSlowError(Exception):
    """The receiver needs smaller batches, and the position has their new limit."""


class AnsweredError(HullError):
    """The receiver is there, and answered that it does not take the request."""


class _HandlerError(HullError):
    """The receiver's own code may have run, and failed on this very request."""


class Receiver:
    """Sends requests at the receiver's pace, and tries them again. Several threads may use it at once."""

    def __init__(self, job: Job, position: DeliveryCursor, client: Client, spacing: float = 0) -> None:
        self.host = client.host
        self.calls = 0
        self._spacing = spacing  # the least seconds from the start of one request to that of the next
        self._next_start = 0.0
        self._turn, self._noting = threading.Lock(), threading.Lock()
        self._job = job
        self._position = position
        self._client = client
        self._time_limit = http_client.TIMEOUT_SECONDS  # or the receiver's own, once that has shown

    def probe(self, empty_batch: Callable[[], Request] | None) -> None:
        """Raise if the receiver is plainly down. One that merely cannot handle an empty batch passes."""
        if self._position.not_before or not empty_batch:
            self._wait()  # it rations requests, so none is wasted
            return
        with suppress(_HandlerError):
            self.send(empty_batch, 0)

    def send(self, request: Callable[[], Request], size: int) -> Answer | None:
        """Post a batch of `size` messages. None once it is accepted, else the answer that refuses it for good."""
        pauses = iter(PAUSES)
        while True:
            self._take_turn()
            ready = request()
            self.calls += 1
            started = time.monotonic()
            try:
                answer = self._client.post(ready)
            except TimedOutError:
                self._shrink(size, time.monotonic() - started)
                raise
            except DroppedError as error:
                failure: HullError = _HandlerError(error.message, error.hint)
                status = 500
            except NoConnectionError as error:
                failure, status = error, 0
            else:
                status, asks_again = answer.status, self._note_pace(answer)
                if (verdict := ready.judge(answer)) == "refused":
                    return answer
                if verdict == "accepted" or (status < 300 and not asks_again):
                    self._grow(size, time.monotonic() - started)
                    return None
                if 300 <= status < 500 and status not in (408, 429):
                    self._check_address(status, ready.method)
                    return answer
                what = "asked for a retry" if status < 300 else f"answered {status}"
                kind = _HandlerError if status in (500, 502) else HullError if status == 429 else AnsweredError
                failure = kind(f"{self.host} {what}.", "Nothing is lost: the next run carries on from here.")
            seconds = time.monotonic() - started
            if status == 504 or ((status >= 500 or status == 408) and seconds >= SLOW_SECONDS):
                self._shrink(size, seconds)
            if (pause := next(pauses, None)) is None:
                raise failure
            self._job.cancel.sleep(pause)

    def _shrink(self, size: int, seconds: float) -> None:
        """Raise TooSlowError, unless the batch cannot be halved."""
        if size > 1:
            self._position.batch_limit, self._time_limit = (size + 1) // 2, max(seconds, SLOW_SECONDS)
            self._job.log("info", f"{self.host} was too slow for {size:,} messages at once, so batches are halved.")
            raise TooSlowError

    def _grow(self, size: int, seconds: float) -> None:
        """Double the limit after a full batch that left ample time for twice as much."""
        if size == self._position.batch_limit and seconds < min(self._time_limit, http_client.TIMEOUT_SECONDS) / 4:
            self._position.batch_limit *= 2

    def _check_address(self, status: int, method: str) -> None:
        """Raise if the status is about the URL or the login, and not about what was sent."""
        if status < 400:
            raise AnsweredError(f"{self.host} answered {status}, a redirect.", "None is followed: give the final URL.")
        if status in _ABOUT_THE_ADDRESS:
            raise AnsweredError(f"{self.host} answered {status}.", _ABOUT_THE_ADDRESS[status].format(method))

    def _take_turn(self) -> None:
        with self._turn:
            if (early := self._next_start - time.monotonic()) > 0:
                self._job.cancel.sleep(early)
            self._wait()
            self._next_start = time.monotonic() + self._spacing

    def _wait(self) -> None:
        seconds = self._position.not_before - time.time()
        if seconds > _LONGEST_WAIT:
            end = datetime.fromtimestamp(self._position.not_before, UTC)
            hint = "Nothing is lost: the first run after that carries on."
            raise PausedError(f"{self.host} asked to be left alone until {end:%Y-%m-%d %H:%M:%S} UTC.", hint)
        if seconds > 0:
            until = self._position.not_before
            self._job.cancel.sleep(seconds)
            if self._position.not_before > until:  # another request was answered meanwhile
                self._wait()

    def _note_pace(self, answer: Answer) -> bool:
        """Note the pace that it asks for, and say whether it wants the batch again."""
        flow = _flow_control(answer.body)
        if size := int(_positive(flow.get("size"), 1_000_000)):
            self._position.batch_size = size
        delay = max(_positive(flow.get("in"), _LONGEST_DELAY * 1000) / 1000, _retry_after(answer.retry_after))
        with self._noting:
            now, asked = time.time(), self._position.not_before
            # The answer to a request that was under way does not end a pause that another has asked for.
            pause = now + delay if delay or answer.status == 429 else 0
            self._position.not_before = max(pause, asked if asked > now else 0)
        return flow.get("type") == "retry"


def _flow_control(body: bytes) -> dict[str, Any]:
    if b"flow_control" in body:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            return dict(json.loads(body)["flow_control"])
    return {}


def _retry_after(header: str) -> float:
    if not header:
        return 0
    with suppress(ValueError):
        return _positive(float(header), _LONGEST_DELAY)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return _positive(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time(), _LONGEST_DELAY)
    return 0


def _positive(value: object, most: int) -> float:
    return min(value, most) if isinstance(value, int | float) and value > 0 else 0
