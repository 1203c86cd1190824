"""Waiting for a call that nothing can interrupt."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError

Result = TypeVar("Result")


def detached(call: Callable[[], Result], cancel: Cancel, seconds: float, too_late: HullError) -> Result:
    """Makes the call in a thread, which a cancel or the time limit leaves behind."""
    answer: Future[Result] = Future()

    def run() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    cancel.check()
    threading.Thread(target=run, name="hull-detached", daemon=True).start()
    deadline = time.monotonic() + seconds
    while not wait([answer], 0.05).done:
        cancel.check()
        if time.monotonic() > deadline:
            raise too_late
    return answer.result()
