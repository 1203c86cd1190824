"""Work that may block, done off the event loop.

Textual's thread workers share a small pool, which a few stalled servers would fill, and cancelling one leaves
its query running. So each job gets a thread of its own and a `Cancel` that reaches the driver.
"""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from textual.dom import DOMNode

from hull_tui.api import Cancel, HullError, NotAllowedError, UnreachableError, explained
from hull_tui.tui.text import advice

Result = TypeVar("Result")

_STOP_SECONDS, _TOAST_SECONDS = 3, 10
_NOTHING = object()
_threads: dict[threading.Thread, Cancel] = {}  # those that quitting stops
_cut_off: dict["Job", Callable[[], None]] = {}  # the reads that got no answer, and how to start each again
_told: dict[str, float] = {}  # errors that are on view, and until when


class Job:
    """One piece of work at a time. The outcome is handed over on the event loop, unless it was superseded."""

    def __init__(self, owner: DOMNode, outlives_front: bool = False) -> None:
        self._owner, self._outlives_front = owner, outlives_front
        self._cancel: Cancel | None = None
        self._started = 0.0
        self._last_complaint = ""
        self._news: object = _NOTHING

    @property
    def running(self) -> bool:
        return self._cancel is not None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def start(
        self,
        work: Callable[[Cancel], Result],
        done: Callable[[Result], object],
        failed: Callable[[HullError], object] | None = None,
    ) -> None:
        self.drop()
        cancel = self._cancel = Cancel()
        self._started = time.monotonic()

        def hand_over(receiver: Callable[[Any], object], outcome: object) -> object:
            if self._cancel is not cancel or not self._owner.is_attached:
                return None
            self._cancel = None
            return receiver(outcome)  # Textual awaits it if need be

        def run() -> None:
            try:
                self._owner.call_later(hand_over, done, work(cancel))
            except Exception as error:
                self._owner.call_later(hand_over, failed or self.complain, explained(error))
            finally:
                _threads.pop(thread, None)

        thread = threading.Thread(target=run, name="hull-job", daemon=True)
        if not self._outlives_front:
            _threads[thread] = cancel
        thread.start()

    def read(
        self,
        work: Callable[[Cancel], Result],
        done: Callable[[Result], object],
        failed: Callable[[HullError], object] | None = None,
    ) -> None:
        """Start work that changes nothing. If the server gives no answer, it is done again once the server is back."""

        def note_failure(error: HullError) -> object:
            if not isinstance(error, UnreachableError):
                return (failed or self.complain)(error)
            outcome = failed and failed(error)  # without a place of its own, the header says it
            _cut_off[self] = lambda: self.read(work, done, failed)
            return outcome

        self.start(work, done, note_failure)

    def follow(
        self,
        news: object,
        work: Callable[[Cancel], Result],
        done: Callable[[Result], object],
        failed: Callable[[HullError], object] | None = None,
    ) -> None:
        """For a pane's `reload`: the work is done again once `news` differs, and a slow turn is left to finish."""
        if news != self._news and not self.running:
            self.read(work, done, failed)
            self._news = news

    def stand_for(self, seconds: float) -> None:
        """Time work that goes on elsewhere, and has for so long."""
        self._cancel, self._started = Cancel(), time.monotonic() - seconds

    def interrupt(self) -> None:
        """Stop the work, and still hear how it ended."""
        if self._cancel:
            self._cancel.request()

    def drop(self) -> None:
        """Stop the work, and hear no more of it."""
        self.interrupt()
        self._cancel, self._news = None, _NOTHING
        _cut_off.pop(self, None)

    def complain(self, error: HullError) -> None:
        """Show an error as a toast, but not the same one again."""
        if str(error) != self._last_complaint and time.monotonic() > _told.get(str(error), 0):
            self._last_complaint = str(error)
            if isinstance(error, UnreachableError | NotAllowedError):  # many jobs fail with it at once
                _told[str(error)], self._last_complaint = time.monotonic() + _TOAST_SECONDS, ""
            self._owner.app.notify(
                advice(error.as_message()).plain, severity="error", markup=False, timeout=_TOAST_SECONDS
            )


def repeat_cut_off() -> None:
    for job, start_again in _cut_off.copy().items():
        del _cut_off[job]
        if job._owner.is_attached:
            start_again()


def stop_all() -> None:
    """Cancel every job, and stay long enough for the servers to hear of it."""
    running = _threads.copy()
    for cancel in running.values():
        cancel.request()
    deadline = time.monotonic() + _STOP_SECONDS
    for thread in running:
        thread.join(max(0, deadline - time.monotonic()))
