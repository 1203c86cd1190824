"""Waiting for a call that nothing can interrupt."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError

Result = TypeVar("Result")


def detached(
    call: Callable[[], Result],
    cancel: Cancel,
    limit: tuple[float, HullError] | None = None,
    discard: Callable[[Result], object] = lambda result: None,
) -> Result:
    """Makes the call in a thread, which a cancel or the limit of seconds leaves behind. A late result is discarded."""
    answer: Future[Result] = Future()

    def run() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    cancel.check()
    threading.Thread(target=run, name="hull-detached", daemon=True).start()
    started = time.monotonic()
    try:
        while not wait([answer], 0.05).done:
            cancel.check()
            if limit and time.monotonic() > started + limit[0]:
                raise limit[1]
    except BaseException:
        answer.add_done_callback(lambda late: late.exception() or discard(late.result()))
        raise
    return answer.result()
